package service

import "path/filepath"

// Pretend makes this process manage services as another OS does, under a scratch root.
func Pretend(goos, root string) { platform, systemRoot = goos, root }

// Definitions returns each kind of manager's files for a state folder, by name.
func Definitions(state string) (map[string][]byte, error) {
	all := map[string][]byte{}
	for _, m := range []manager{
		launchd{label: "agent"},
		systemd{name: "user"},
		systemd{name: "system", system: true, client: 1000},
		scheduler{xml: "task.xml", user: `PC\Ann & Co`},
	} {
		files, err := m.files([]string{state + "/bin/whogoes", "serve", "--service", state})
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			all[filepath.Base(f.path)] = f.content
		}
	}
	return all, nil
}
