package outlook

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/provider"
)

// accountLife is how long a look at the folders serves, between listings.
const accountLife = time.Minute

// account is what it takes to place a message: the owner's addresses and special folders.
type account struct {
	fetched time.Time
	// own has the main address first.
	own  []address.Address
	sent string
	// binned is the trash, the spam and all folders inside them.
	binned []string
	unsent []string
}

func (a *account) hides(m message) bool {
	return m.IsDraft || slices.Contains(a.binned, m.ParentFolderID) || slices.Contains(a.unsent, m.ParentFolderID)
}

// OwnAddresses returns the account's addresses, the main one first.
func (c *Channel) OwnAddresses(ctx context.Context) ([]address.Address, error) {
	a, err := c.graph.account(ctx)
	if err != nil {
		return nil, err
	}
	return slices.Clone(a.own), nil
}

func (g *graph) account(ctx context.Context) (*account, error) {
	if a := g.known.Load(); a != nil && time.Since(a.fetched) < accountLife {
		return a, nil
	}
	return g.fetchAccount(ctx)
}

type folder struct {
	ID               string
	ChildFolderCount int
}

func folderPath(id string) string { return "/me/mailFolders/" + provider.Segment(id) }

func childrenPath(id string) string {
	return folderPath(id) + "/childFolders?$select=id,childFolderCount&$top=1000&includeHiddenFolders=true"
}

// fetchAccount takes one call, and one more for each further level of deleted folders.
func (g *graph) fetchAccount(ctx context.Context) (*account, error) {
	names := []string{"sentitems", "drafts", "outbox", "deleteditems", "junkemail", "recoverableitemsdeletions"}
	var paths []string
	for _, name := range names {
		paths = append(paths, folderPath(name)+"?$select=id")
	}
	bodies, err := g.getAll(ctx, append(paths, "/me?$select=mail,userPrincipalName,proxyAddresses", childrenPath("deleteditems"), childrenPath("junkemail")))
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(names))
	for i := range names {
		var f folder
		if bodies[i] != nil && json.Unmarshal(bodies[i], &f) != nil {
			return nil, errMalformed
		}
		ids[i] = f.ID
	}
	var me user
	if json.Unmarshal(bodies[len(names)], &me) != nil || ids[0] == "" {
		return nil, errMalformed
	}
	inside, err := g.descendants(ctx, bodies[len(names)+1:])
	if err != nil {
		return nil, err
	}
	a := &account{fetched: time.Now(), own: me.addresses(), sent: ids[0], unsent: ids[1:3], binned: slices.Concat(ids[3:], inside)}
	g.known.Store(a)
	return a, nil
}

// descendants returns the folders in some lists of children, and all inside those.
func (g *graph) descendants(ctx context.Context, lists []json.RawMessage) ([]string, error) {
	var ids []string
	for len(lists) > 0 {
		var deeper []string
		for _, list := range lists {
			var first page[folder]
			if list != nil && json.Unmarshal(list, &first) != nil {
				return nil, errMalformed
			}
			rest, err := collect[folder](ctx, g, provider.Request{Path: first.Next})
			if err != nil {
				return nil, err
			}
			for _, f := range append(first.Value, rest...) {
				if ids = append(ids, f.ID); f.ChildFolderCount > 0 {
					deeper = append(deeper, childrenPath(f.ID))
				}
			}
		}
		var err error
		if lists, err = g.getAll(ctx, deeper); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

type user struct {
	Mail, UserPrincipalName string
	ProxyAddresses          []string
}

func (u user) addresses() []address.Address {
	claimed := []string{u.Mail}
	if u.Mail == "" {
		// A personal account may have only its login name, which elsewhere need not be an address of its own.
		claimed[0] = u.UserPrincipalName
	}
	for _, proxy := range u.ProxyAddresses {
		if kind, rest, _ := strings.Cut(proxy, ":"); strings.EqualFold(kind, "smtp") {
			claimed = append(claimed, rest)
		}
	}
	var own []address.Address
	for _, text := range claimed {
		if a := address.FromProvider(text, ""); a.Kind() == address.Email && !slices.Contains(own, a) {
			own = append(own, a)
		}
	}
	return own
}
