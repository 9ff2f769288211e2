package imessage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
)

// OwnAddresses proposes the addresses that recent iMessages were sent from. It
// ignores chat.last_addressed_handle, which can hold other people's.
func (c *Channel) OwnAddresses(ctx context.Context) ([]address.Address, error) {
	return use(ctx, c, func(db *database) ([]address.Address, error) {
		var own []address.Address
		var account, caller string
		err := db.each(ctx, `SELECT DISTINCT * FROM (
			SELECT ifnull(substr(account, 3), ''), ifnull(destination_caller_id, '') FROM message
			WHERE +is_from_me = 1 AND +service = 'iMessage' ORDER BY date DESC LIMIT 2000)`,
			nil, []any{&account, &caller}, func() bool {
				for _, claimed := range []string{caller, account} {
					a := db.person(strings.TrimPrefix(strings.TrimPrefix(claimed, "tel:"), "mailto:"))
					if (a.Kind() == address.Phone || a.Kind() == address.Email) && !slices.Contains(own, a) {
						own = append(own, a)
					}
				}
				return true
			})
		return own, err
	})
}

// WrittenTo returns the people to whom the owner has written directly.
func (c *Channel) WrittenTo(ctx context.Context, since time.Time) ([]address.Address, error) {
	return use(ctx, c, func(db *database) ([]address.Address, error) {
		latest := map[address.Address]int64{}
		var identifier string
		var date int64
		err := db.each(ctx, `SELECT c.chat_identifier, ifnull((
				SELECT j.message_date FROM chat_message_join j CROSS JOIN message m ON m.ROWID = j.message_id
				WHERE j.chat_id = c.ROWID AND j.message_date BETWEEN ? AND ? AND +m.is_from_me = 1 AND `+isMessage+`
				ORDER BY j.message_date DESC LIMIT 1), 0)
			FROM chat c WHERE c.style = 45 AND `+visibleChat,
			[]any{dateOf(since), dateOf(time.Now().Add(time.Minute))}, []any{&identifier, &date}, func() bool {
				if date != 0 && !db.isMe(db.person(identifier)) {
					latest[db.person(identifier)] = max(latest[db.person(identifier)], date)
				}
				return true
			})
		return slices.SortedFunc(maps.Keys(latest), func(a, b address.Address) int {
			return cmp.Or(cmp.Compare(latest[b], latest[a]), cmp.Compare(a, b))
		}), err
	})
}
