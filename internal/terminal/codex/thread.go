package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"time"

	"golang.org/x/net/websocket"
)

const callTime = 45 * time.Second

// Thread is a conversation on a server. Its errors hold nothing that Codex said, which may quote a message.
type Thread struct{ Socket, ID string }

// Interrupt ends the turn in hand, if there is one.
func (t Thread) Interrupt(ctx context.Context) error {
	_, err := t.ifLastTurn(ctx, "inProgress", func(c *connection, turn string) error {
		err := c.call("turn/interrupt", object{"threadId": t.ID, "turnId": turn}, nil)
		// The next text must find that the turn has ended. The connection's own deadline bounds the wait.
		for ; err == nil; time.Sleep(50 * time.Millisecond) {
			var now lastTurn
			if now, err = c.lastTurn(t.ID); now != (lastTurn{turn, "inProgress"}) {
				break
			}
		}
		return err
	})
	return err
}

// Wake starts a turn if the last one was interrupted, after which Codex leaves its queue alone.
// It reports whether it tried to.
func (t Thread) Wake(ctx context.Context, text string) (tried bool, _ error) {
	return t.ifLastTurn(ctx, "interrupted", func(c *connection, _ string) error {
		return c.call("turn/start", object{"threadId": t.ID, "input": []object{{"type": "text", "text": text}}}, nil)
	})
}

func (t Thread) ifLastTurn(ctx context.Context, status string, do func(c *connection, turn string) error) (bool, error) {
	c, err := dial(ctx, t.Socket)
	if err != nil {
		return false, err
	}
	defer c.hangUp()
	last, err := c.lastTurn(t.ID)
	if last.Status != status {
		return false, err
	}
	return true, do(c, last.ID)
}

type lastTurn struct{ ID, Status string }

func (c *connection) lastTurn(thread string) (lastTurn, error) {
	var turns struct{ Data []lastTurn }
	if err := c.call("thread/turns/list", object{"threadId": thread, "limit": 1, "itemsView": "notLoaded"}, &turns); err != nil || len(turns.Data) == 0 {
		return lastTurn{}, err
	}
	return turns.Data[0], nil
}

type object = map[string]any

// connection is JSON-RPC over a WebSocket on a Unix socket.
type connection struct {
	frames *websocket.Conn
	hangUp func()
}

func dial(ctx context.Context, socket string) (*connection, error) {
	config, err := websocket.NewConfig("ws://localhost/", "http://localhost")
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	context.AfterFunc(ctx, func() { _ = conn.Close() }) // nothing is left to send
	c := &connection{hangUp: cancel}
	if c.frames, err = websocket.NewClient(config, conn); err == nil {
		err = c.call("initialize", object{"clientInfo": object{"name": "whogoes", "version": "1"}}, nil)
	}
	if err == nil {
		err = websocket.JSON.Send(c.frames, object{"method": "initialized"})
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return c, nil
}

func (c *connection) call(method string, params object, result any) error {
	err := websocket.JSON.Send(c.frames, object{"id": 1, "method": method, "params": params})
	for err == nil {
		var answer struct {
			Method string
			Result json.RawMessage
			Error  *struct{ Code int }
		}
		switch err = websocket.JSON.Receive(c.frames, &answer); {
		case err != nil, answer.Method != "": // what the server sends unasked is for the window
		case answer.Error != nil:
			return fmt.Errorf("its server refused %s with the code %d", method, answer.Error.Code)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(answer.Result, result)
		}
	}
	return fmt.Errorf("its server did not answer %s", method)
}
