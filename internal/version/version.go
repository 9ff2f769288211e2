// Package version says which whogoes this is.
package version

import "runtime/debug"

// String returns what Go recorded at build time: the commit's tag, or else its
// date and hash, with "+dirty" if files had changed. With no record it is "devel".
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
