package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
)

func intentFlags(cmd *cobra.Command, intent *gate.Intent) {
	cmd.Flags().StringVar(&intent.Key, "key", "", "any unique `word`: a repeat with it returns the first outcome, and does nothing twice")
	cmd.Flags().StringVar(&intent.Why, "why", "", "your reason, which the owner sees as a quote if they are asked")
}

func (s *session) send() *cobra.Command {
	var m gate.Sending
	var files []string
	var textFile, htmlFile string
	recipient := func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && m.ReplyTo != "" {
			return nil
		}
		if len(args) > 1 && m.Text+textFile+m.HTML+htmlFile+m.Forward == "" && len(files) == 0 {
			return errors.New("give one recipient, and the message after --text, each in quotes if it has spaces")
		}
		return one(aSubject)(cmd, args)
	}
	cmd := s.command("send TO --text TEXT", "Send a message, or hold it for the owner (exit 3)", recipient, func(ctx context.Context, args []string) error {
		if len(args) > 0 {
			m.Recipient = args[0]
		}
		if err := errors.Join(s.readText(textFile, &m.Text), s.readText(htmlFile, &m.HTML)); err != nil {
			return err
		}
		if !utf8.ValidString(m.Text + m.HTML + m.Subject) {
			return fault.Invalid.Errorf("the text is not UTF-8, so it would arrive garbled; save it as UTF-8")
		}
		client, err := s.agentClient(ctx)
		if err != nil {
			return err
		}
		for _, path := range files {
			ref, err := client.UploadFile(ctx, path)
			if err != nil {
				return err
			}
			m.Files = append(m.Files, ref)
		}
		sent, err := api.Send.Call(ctx, client, m)
		if err != nil {
			return err
		}
		return s.printJSON(sent)
	}, `send +12025550100 --text "Running ten minutes late" --key late-1`,
		`send ann@example.com --channel work --subject Agenda --text "Attached." --file agenda.pdf`,
		`send --channel work --reply-to 18c2f0a9d1e3b4c5 --reply-all --text "Friday suits me."`)
	channelFlag(cmd, &m.Channel)
	intentFlags(cmd, &m.Intent)
	flags := cmd.Flags()
	flags.StringVar(&m.Text, "text", "", "the message")
	flags.StringVar(&textFile, "text-file", "", "take the message from this `file`, or with - from stdin")
	flags.StringArrayVar(&files, "file", nil, "attach this `file`; repeat for more")
	flags.StringVar(&m.Subject, "subject", "", "mail: the subject, if the text does not start with a Subject: line")
	flags.StringVar(&m.HTML, "html-text", "", "mail: an HTML body")
	flags.StringVar(&htmlFile, "html-file", "", "mail: take the HTML body from this `file`")
	flags.StringVar(&m.From, "from", "", "mail: send as this verified `alias`")
	flags.Var((*addressList)(&m.Cc), "cc", "mail: copy these, separated by commas")
	flags.Var((*addressList)(&m.Bcc), "bcc", "mail: blind-copy these, separated by commas")
	flags.StringVar(&m.ReplyTo, "reply-to", "", "mail: answer the message with this `id`, in its thread")
	flags.BoolVar(&m.ReplyAll, "reply-all", false, "mail: answer everyone that it went to")
	flags.BoolVar(&m.NoQuote, "no-quote", false, "mail: leave the original out of a reply")
	flags.StringVar(&m.Forward, "forward-msg", "", "mail: pass on the message with this `id`")
	flags.BoolVar(&m.Draft, "draft", false, "mail: save a draft and send nothing")
	cmd.MarkFlagsMutuallyExclusive("text", "text-file")
	return cmd
}

// readText fills in a text from a file, or with "-" from stdin, if one is named.
func (s *session) readText(path string, into *string) (err error) {
	if path == "" {
		return nil
	}
	source := io.NopCloser(s.stdin)
	if path != "-" {
		if source, err = os.Open(path); err != nil {
			return fault.Invalid.Errorf("%w", err)
		}
	}
	defer source.Close()
	raw, err := io.ReadAll(io.LimitReader(source, api.MaxBody+1))
	if err == nil && len(raw) > api.MaxBody {
		return fault.TooLarge.Errorf("%s is larger than %d KiB", path, api.MaxBody>>10)
	}
	if err == nil {
		raw, err = config.Text(raw)
	}
	if err != nil {
		return fault.Invalid.Errorf("cannot read %s: %w", path, err)
	}
	*into = string(raw)
	return nil
}
