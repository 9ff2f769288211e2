package api

func serviceRoutes() []Route { return nil }
