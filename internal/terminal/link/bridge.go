package link

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/terminal"
)

// maxCalls is how many calls of one kind may wait their turn before reading stops.
const maxCalls = 64

// request is one line from the client.
type request struct {
	// ID comes back with the answer.
	ID        json.RawMessage `json:"id"`
	Call      string          `json:"call"`
	Channel   string          `json:"channel"`
	MessageID string          `json:"message_id"`
	Chat      string          `json:"chat_id"`
	Text      string          `json:"text"`
	Files     []string        `json:"files"`
	Limit     int             `json:"limit"`
	Command   string          `json:"command"`
}

type response struct {
	ID     json.RawMessage `json:"id"`
	OK     bool            `json:"ok"`
	Result any             `json:"result,omitempty"`
	*api.Problem
}

// Bridge is the terminal as JSON lines, for a client that holds no logic:
// calls on in, and events and answers on out. It returns when in or ctx ends. Open
// opens a file that a reply names. docs/bridge.md has the protocol.
func (l *Link) Bridge(ctx context.Context, in io.Reader, out io.Writer, open func(path string) (*os.File, error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var writing sync.Mutex
	write := func(value any) {
		line, err := api.Marshal(value)
		writing.Lock()
		defer writing.Unlock()
		if err == nil {
			_, err = out.Write(line)
		}
		if err != nil {
			stop() // the client has gone
		}
	}
	answer := func(r request, result any, err error) {
		if err != nil {
			write(response{ID: r.ID, Problem: api.ProblemOf(err)})
		} else {
			write(response{ID: r.ID, OK: true, Result: result})
		}
	}

	// Replies keep their order, and being slow, hold up no other call.
	replies, others := make(chan request, maxCalls), make(chan request, maxCalls)
	var calls sync.WaitGroup
	for _, queue := range []chan request{replies, others} {
		calls.Go(func() {
			for r := range queue {
				result, err := l.do(ctx, r, open)
				answer(r, result, err)
			}
		})
	}
	go func() {
		for lines := bufio.NewReaderSize(in, api.MaxBody); ; {
			r, err := readRequest(lines)
			switch {
			case fault.KindOf(err) == fault.Invalid:
				answer(r, nil, err)
			case err != nil:
				close(replies)
				close(others)
				calls.Wait()
				stop()
				return
			case r.Call == "reply":
				replies <- r
			default:
				others <- r
			}
		}
	}()
	return l.Run(ctx, func(e Event) { write(e) })
}

// readRequest fails with fault.Invalid for a line that is wrong, and otherwise only at the end.
func readRequest(lines *bufio.Reader) (r request, _ error) {
	for {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = lines.ReadSlice('\n')
			}
			return r, fault.Invalid.Errorf("a line has at most %d KiB; send a long text as a file", api.MaxBody>>10)
		}
		if len(bytes.TrimSpace(line)) > 0 {
			if err := config.DecodeJSON(line, &r); err != nil {
				return r, fault.Invalid.Errorf("that line is not a call: %w", err)
			}
			return r, nil
		}
		if err != nil {
			return r, err
		}
	}
}

func (l *Link) do(ctx context.Context, r request, open func(string) (*os.File, error)) (any, error) {
	switch r.Call {
	case "ack":
		return nil, l.Acknowledge(ctx, r.MessageID)
	case "status":
		return l.Access(ctx, terminal.Order{Channel: r.Channel})
	case "access":
		return l.Access(ctx, terminal.Order{Channel: r.Channel, Command: r.Command})
	case "messages":
		return l.Messages(ctx, gate.ThreadsQuery{Chat: r.Chat, Channel: r.Channel, Limit: r.Limit})
	case "reply":
		reply := terminal.Reply{Chat: r.Chat, Channel: r.Channel, Text: r.Text}
		for _, path := range r.Files {
			file, err := open(path)
			if err != nil {
				return nil, err
			}
			ref, err := l.Upload(ctx, file)
			if err != nil {
				return nil, err
			}
			reply.Files = append(reply.Files, ref)
		}
		return l.Reply(ctx, reply)
	}
	return nil, fault.Invalid.Errorf("%.32q is not a call; there are ack, reply, messages, status and access", r.Call)
}
