package api

import "github.com/whogoes/whogoes/internal/owner"

// The owner's operations on tags.
var (
	Tags       = ownerOp("tags", (*owner.Console).Tags)
	SaveTag    = ownerOp("tags/save", (*owner.Console).SaveTag)
	RemoveTag  = ownerOp("tags/remove", (*owner.Console).RemoveTag)
	TagStatus  = ownerOp("tags/status", (*owner.Console).TagStatus)
	ProbeTags  = ownerOp("tags/probe", (*owner.Console).ProbeTags)
	Forget     = ownerOp("tags/forget", (*owner.Console).Forget)
	ImportTags = ownerOp("import/tags", (*owner.Console).ImportTags)
)

func tagRoutes() []Route {
	return []Route{Tags.Route, SaveTag.Route, RemoveTag.Route, TagStatus.Route, ProbeTags.Route, Forget.Route, ImportTags.Route}
}
