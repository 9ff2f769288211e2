package api

func watchRoutes() []Route { return nil }
