package channeltest_test

import (
	"path/filepath"
	"testing"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest"
	"github.com/whogoes/whogoes/internal/channel/imessage"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

func TestIMessage(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) channeltest.Harness {
		db, err := sim.Create(filepath.Join(t.TempDir(), "chat.db"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := db.Close(); err != nil {
				t.Error(err)
			}
		})
		return channeltest.Harness{
			Open: func() channel.Channel { return imessage.New(imessage.Options{DB: db.Path(), Region: "US"}) },
			Add: func(m channeltest.Message) {
				row := sim.Message{From: string(m.Peer), At: m.Time, Text: m.Text}
				if m.FromMe {
					row.From, row.To = "", string(m.Peer)
				}
				for _, f := range m.Files {
					row.Files = append(row.Files, sim.File{Name: f.Name, Data: f.Data})
				}
				db.Add(row)
			},
		}
	})
}
