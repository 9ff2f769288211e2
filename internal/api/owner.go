package api

import "github.com/whogoes/whogoes/internal/owner"

// The owner's operations. They serve the owner's commands, and are no public API.
var (
	Configure   = ownerOp("settings", (*owner.Console).Configure)
	SetPassword = ownerOp("password", (*owner.Console).SetPassword)
	Pause       = ownerOp("pause", (*owner.Console).Pause)
	Resume      = ownerOp("resume", (*owner.Console).Resume)
	Audit       = ownerOp("audit", (*owner.Console).Audit)

	Rule   = ownerOp("rules/set", (*owner.Console).Rule)
	Remove = ownerOp("rules/remove", (*owner.Console).Remove)
	Rules  = ownerOp("rules", (*owner.Console).Rules)

	Pending = ownerOp("requests", (*owner.Console).Pending)
	Decide  = ownerOp("requests/decide", (*owner.Console).Decide)

	Channels      = ownerOp("channels", (*owner.Console).Channels)
	SaveChannel   = ownerOp("channels/save", (*owner.Console).SaveChannel)
	RemoveChannel = ownerOp("channels/remove", (*owner.Console).RemoveChannel)

	Agents      = ownerOp("agents", (*owner.Console).Agents)
	SaveAgent   = ownerOp("agents/save", (*owner.Console).SaveAgent)
	RemoveAgent = ownerOp("agents/remove", (*owner.Console).RemoveAgent)

	BeginLogin  = ownerOp("login/begin", (*owner.Console).BeginLogin)
	FinishLogin = ownerOp("login/finish", (*owner.Console).FinishLogin)

	Capabilities     = ownerOp("capabilities", (*owner.Console).Capabilities)
	SaveCapability   = ownerOp("capabilities/save", (*owner.Console).SaveCapability)
	RemoveCapability = ownerOp("capabilities/remove", (*owner.Console).RemoveCapability)
	Grants           = ownerOp("grants", (*owner.Console).Grants)
	RevokeGrant      = ownerOp("grants/revoke", (*owner.Console).RevokeGrant)
)

func ownerRoutes() []Route {
	return []Route{
		Configure.Route, SetPassword.Route, Pause.Route, Resume.Route, Audit.Route,
		Rule.Route, Remove.Route, Rules.Route,
		Pending.Route, Decide.Route,
		Channels.Route, SaveChannel.Route, RemoveChannel.Route,
		Agents.Route, SaveAgent.Route, RemoveAgent.Route,
		BeginLogin.Route, FinishLogin.Route,
		Capabilities.Route, SaveCapability.Route, RemoveCapability.Route, Grants.Route, RevokeGrant.Route,
	}
}
