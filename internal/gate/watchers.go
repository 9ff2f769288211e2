package gate

// watchers is the one watcher of each channel that has listeners.
type watchers struct{}

func (*watchers) stop() {}
