package service

import (
	"context"
	"fmt"
	"html"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/whogoes/whogoes/internal/fault"
)

// scheduler runs a Windows scheduled task. It is defined in XML, because
// schtasks' own flags leave a task that ends after three days or on battery.
type scheduler struct{ task, xml, program, user string }

const taskXML = `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>whogoes, the gate between your messages and your agents</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>%[1]s</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="Owner"><UserId>%[1]s</UserId><LogonType>InteractiveToken</LogonType><RunLevel>LeastPrivilege</RunLevel></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="Owner">
    <Exec><Command>%[2]s</Command><Arguments>%[3]s</Arguments></Exec>
  </Actions>
</Task>
`

func (s scheduler) names() Names {
	return Names{Manager: "schtasks", Task: s.task, Launcher: s.program, TaskXML: s.xml}
}

func (s scheduler) files(command []string) ([]file, error) {
	words := make([]string, len(command))
	for i, word := range command {
		if strings.Count(word, "%") > 1 {
			return nil, fault.Config.Errorf("the Task Scheduler would read part of %s as a variable; choose a WHOGOES_HOME without %%", word)
		}
		// A Windows path holds no quote, so only its last backslashes need care.
		words[i] = html.EscapeString(`"` + word + word[len(strings.TrimRight(word, `\`)):] + `"`)
	}
	text := fmt.Appendf(nil, taskXML, html.EscapeString(s.user), words[0], strings.Join(words[1:], " "))
	content, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	return []file{{s.xml, content}}, err
}

func (s scheduler) start(ctx context.Context) error {
	_, err := run(ctx, "schtasks", "/Create", "/TN", s.task, "/XML", s.xml, "/F")
	if err == nil {
		_, err = run(ctx, "schtasks", "/Run", "/TN", s.task)
	}
	return err
}

func (s scheduler) stop(ctx context.Context) error {
	if s.state(ctx) != "registered" {
		return nil
	}
	// Deleting a task leaves its process running.
	_, err := run(ctx, "schtasks", "/End", "/TN", s.task)
	if err == nil {
		_, err = run(ctx, "schtasks", "/Delete", "/TN", s.task, "/F")
	}
	return err
}

// state goes by the exit code, since schtasks' words are translated.
func (s scheduler) state(ctx context.Context) string {
	if _, err := run(ctx, "schtasks", "/Query", "/TN", s.task); err != nil {
		return "not registered"
	}
	return "registered"
}

func (scheduler) advice(context.Context, string) []string { return nil }
