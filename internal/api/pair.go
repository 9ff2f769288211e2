package api

func pairingRoutes() []Route { return nil }
