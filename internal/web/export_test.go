package web

// PrivateRoutes lists the routes that take a sign-in, as "METHOD /path".
func PrivateRoutes() (all []string) {
	for name, route := range routes() {
		if !route.public {
			all = append(all, name)
		}
	}
	return all
}
