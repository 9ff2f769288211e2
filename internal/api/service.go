package api

import "github.com/whogoes/whogoes/internal/owner"

// The owner's operations for running the gate, checking it and moving in.
var (
	Overview = ownerOp("overview", (*owner.Console).Overview)
	Probes   = ownerOp("probes", (*owner.Console).Probes)
	Permit   = ownerOp("permit", (*owner.Console).Permit)
	Backup   = ownerOp("backup", (*owner.Console).Backup)
	Rehearse = ownerOp("rehearse", (*owner.Console).Rehearse)

	ImportSettings = ownerOp("import/settings", (*owner.Console).ImportSettings)
	ImportRules    = ownerOp("import/rules", (*owner.Console).ImportRules)

	Join           = ownerOp("join", (*owner.Console).Join)
	Leave          = ownerOp("leave", (*owner.Console).Leave)
	Peek           = ownerOp("peek", (*owner.Console).Peek)
	Release        = ownerOp("release", (*owner.Console).Release)
	ImportEmbedded = ownerOp("import/embedded", (*owner.Console).ImportEmbedded)
)

func serviceRoutes() []Route {
	return []Route{Overview.Route, Probes.Route, Permit.Route, Backup.Route, Rehearse.Route, ImportSettings.Route, ImportRules.Route, Join.Route, ImportEmbedded.Route,
		Leave.Route, Peek.Route, Release.Route}
}
