package config

import "slices"

// What a gate keeps in its state folder.
const (
	SettingsFile  = "config.json"
	SecretsDir    = "secrets"
	HubFile       = "hub.db"
	GateFile      = "gate.db"
	KeyFile       = "gate.key"
	OutboxDir     = "outbox"
	TagsFile      = "tags.db"
	TerminalsFile = "terminals.json"

	DamagedTerminalsFile = TerminalsFile + ".damaged"
	RunDir               = "run"
	RunLock              = "run.lock"
	ServeLock            = "serve.lock"

	channelsDir  = "channels"
	settingsLock = "config.lock"
	socketFile   = "gate.sock"
	// socketLink points to the socket's folder when the state folder's path is too long.
	socketLink = "socket-dir"
)

// LastingFiles names a gate's data, beside its settings and secrets.
func LastingFiles() []string {
	return slices.Concat(databaseFiles("", "-wal"), []string{TerminalsFile, KeyFile, OutboxDir})
}

// PassingFiles names what a gate makes again.
func PassingFiles() []string {
	return slices.Concat(databaseFiles("-shm", ".lock"),
		[]string{DamagedTerminalsFile, channelsDir, RunDir, settingsLock, RunLock, ServeLock, socketFile, socketLink})
}

func databaseFiles(suffixes ...string) (names []string) {
	for _, database := range []string{HubFile, GateFile, TagsFile} {
		for _, suffix := range suffixes {
			names = append(names, database+suffix)
		}
	}
	return names
}
