package app

import (
	"errors"
	"io/fs"
	"os"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/imessage"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

func (a *App) openChannel(cfg *config.Config, spec config.Channel) (channel.Channel, error) {
	if spec.Type == config.IMessage {
		return imessage.New(imessage.Options{DB: spec.DB, Osascript: spec.Osascript, Region: cfg.Region, Me: cfg.Me}), nil
	}
	return nil, fault.Unsupported.Errorf("this whogoes has no channel of type %s", spec.Type)
}

// HasMessages reports whether this user has a Messages database, readable or not.
func HasMessages() bool {
	_, err := os.Stat(imessage.DefaultDB())
	return err == nil || errors.Is(err, fs.ErrPermission)
}
