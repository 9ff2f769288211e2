package app

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/mcp"
)

func (a *App) mcpHandler(agents *api.Handler) http.Handler { return mcp.Handler(agents, a.Gate.Log) }

// Private lists the folders and files on this machine that would let an agent
// round the gate: its state, Messages and Contacts.
func Private(home *config.Home) (folders, files []string, _ error) {
	user, err := os.UserHomeDir()
	if err != nil {
		return nil, nil, err
	}
	messages := filepath.Join(user, "Library", "Messages")
	folders = []string{home.Dir, messages, filepath.Join(user, "Library", "Application Support", "AddressBook")}
	cfg, err := home.Load()
	if errors.Is(err, config.ErrNotSetUp) {
		return folders, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	if cfg.ContactsDir != "" && !slices.Contains(folders, cfg.ContactsDir) {
		folders = append(folders, cfg.ContactsDir)
	}
	for _, spec := range cfg.Channels {
		db := config.ExpandHome(spec.DB, user)
		// A copy of Messages may lie among other things, so its whole folder is too much.
		if db != "" && filepath.Dir(db) != messages {
			folders, files = append(folders, filepath.Join(filepath.Dir(db), "Attachments")), append(files, db, db+"-wal")
		}
	}
	return folders, files, nil
}
