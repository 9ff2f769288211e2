package snazi

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/secret"
)

// AgentName is the agent that snazi's connect token becomes.
const AgentName = "snazi"

// Settings returns the settings of a messages machine in our terms, and what has
// no place in them. The token gets the scopes that its channels and Schwab call for.
func (c *Config) Settings(schwab secret.SchwabLogin) (f owner.ForeignSettings, skipped []owner.Skipped) {
	scopes := slices.Clone(config.DefaultScopes)
	if schwab.ClientID != "" {
		f.Schwab = owner.Credentials{ClientID: schwab.ClientID, Secret: schwab.ClientSecret, RefreshToken: schwab.RefreshToken}
		scopes = append(scopes, config.Accounts)
	}
	for _, ch := range c.Channels {
		ours := owner.ForeignChannel{Channel: config.Channel{ID: ch.ID, Type: ch.Type, Name: ch.Name, User: ch.Auth.User}}
		if ch.Type == config.Outlook {
			ours.Tenant = ch.Auth.TenantID
		}
		if ch.Type != config.IMessage && ch.Auth.ClientID != "" {
			ours.Secrets = owner.Credentials{ClientID: ch.Auth.ClientID, Secret: ch.Auth.ClientSecret, RefreshToken: ch.Auth.RefreshToken}
		} else if ch.Type != config.IMessage {
			skipped = append(skipped, owner.Skipped{What: "its login", Channel: ch.ID, Reason: "it has no clientId; sign in with `whogoes channels login`"})
		}
		if ch.Auth.Scope != "" {
			skipped = append(skipped, owner.Skipped{What: "its scope", Channel: ch.ID, Reason: "the login keeps what it was granted; `whogoes channels login` changes that"})
		}
		f.Channels = append(f.Channels, ours)
		if ch.Type != config.IMessage && !slices.Contains(scopes, config.Manage) {
			scopes = append(scopes, config.Manage)
		}
	}
	if token := strings.TrimSpace(c.ServeToken); token != "" {
		f.Agent = &config.Agent{Name: AgentName, TokenHash: config.HashToken(token), Scopes: scopes}
	}
	if _, err := app.Bind(c.ServeBind); err != nil {
		skipped = append(skipped, owner.Skipped{What: "bind", Reason: err.Error()})
	} else {
		f.Bind = strings.TrimSpace(c.ServeBind)
	}
	if port, err := strconv.ParseUint(c.ServePort.String(), 10, 16); err == nil {
		f.Port = int(port)
	} else if c.ServePort != "" {
		skipped = append(skipped, owner.Skipped{What: "port", Reason: c.ServePort.String() + " is not between 1 and 65535"})
	}
	return f, skipped
}

// Rules returns one rule for each subject in a channel's rows, and the rows that
// cannot be rules. Where two spellings of one address disagree, a block wins, and
// then a person's approval.
func Rules(rows []Row, region string) (rules []owner.ForeignRule, skipped []owner.Skipped) {
	strength := func(r Row) int {
		return slices.Index([]bool{r.Status == policy.Denied, !r.Automatic(), true}, true)
	}
	taken := map[address.Address]policy.Status{}
	for _, row := range slices.SortedStableFunc(slices.Values(rows), func(a, b Row) int { return strength(a) - strength(b) }) {
		rule, err := row.rule(region)
		status, twice := taken[rule.Subject]
		if err == nil && twice && status != rule.Status {
			err = errors.New("it is also listed as " + string(rule.Subject) + ", and blocked")
		}
		if err != nil {
			skipped = append(skipped, owner.Skipped{What: row.Sender, Channel: row.Channel, Reason: err.Error()})
		} else if !twice {
			taken[rule.Subject] = rule.Status
			rules = append(rules, owner.ForeignRule{Rule: rule, Automatic: row.Automatic()})
		}
	}
	return rules, skipped
}

// label fits what snazi may hold to what a label here may.
func label(theirs string) string {
	const most = 64
	runes := []rune(strings.Join(strings.FieldsFunc(theirs, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " "))
	if len(runes) > most {
		runes = append(runes[:most-1], '…')
	}
	return string(runes)
}

// shortestCode is the fewest digits that we take for a short code rather than for what snazi left of a name.
const shortestCode = 5

// rule returns a row as one of our rules, or why it cannot be one.
func (r Row) rule(region string) (policy.Rule, error) {
	typed := strings.TrimSpace(r.Sender)
	if len(typed) < shortestCode && typed != "" && strings.Trim(typed, "0123456789") == "" {
		return policy.Rule{}, errors.New("snazi keeps only the digits of a name such as O2UK, so this may be anyone; allow or block the real sender yourself")
	}
	subject, err := address.Parse(typed, region)
	if err != nil {
		return policy.Rule{}, err
	}
	if subject.Kind() == address.Domain && !strings.HasPrefix(typed, "*@") {
		return policy.Rule{}, errors.New("this matched nobody in snazi; for the whole domain, allow or block " + string(subject))
	}
	// An agent can set a label in snazi, so it is not taken for the owner's own.
	rule := policy.Rule{Channel: r.Channel, Subject: subject.Public(), Status: r.Status, AgentLabel: label(r.Label), DecidedAt: r.DecidedAt}
	if r.Status == policy.Approved {
		rule.Rights = policy.Plain
	}
	return rule, rule.Validate()
}
