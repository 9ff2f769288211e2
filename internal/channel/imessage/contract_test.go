package imessage_test

import (
	"testing"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest"
	"github.com/whogoes/whogoes/internal/channel/imessage"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

func TestContract(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) channeltest.Harness {
		m := newMac(t, "")
		return channeltest.Harness{
			Open: func() channel.Channel { return imessage.New(imessage.Options{DB: m.Path(), Region: "US"}) },
			Add: func(msg channeltest.Message) {
				row := sim.Message{To: string(msg.Peer), At: msg.Time, Text: msg.Text}
				if !msg.FromMe {
					row.From = row.To
				}
				for _, f := range msg.Files {
					row.Files = append(row.Files, sim.File{Name: f.Name, Data: f.Data})
				}
				m.Add(row)
				check(t, m.Err())
			},
		}
	})
}
