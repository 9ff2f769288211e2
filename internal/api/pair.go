package api

import "github.com/whogoes/whogoes/internal/owner"

// Pair makes a link that signs one browser in.
var Pair = ownerOp("pair", (*owner.Console).Pair)

func pairingRoutes() []Route { return []Route{Pair.Route} }
