package tag

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/mention"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner"
)

// chatFolders is where in the home each chat gets a folder of its own.
const chatFolders = "whogoes-chats"

// errBadChoice does not quote the path, which is a message's words.
var errBadChoice = fault.Invalid.Errorf("the folder that the message named is gone or forbidden; " +
	"choose one that exists, apart from ~/Library, the home's dot-folders, and the gate's state and programs")

// settleFolder picks where the turn works, and reports whether the owner has just chosen it.
func (s *Service) settleFolder(j *job, p *plan) (switched bool, _ error) {
	if j.Owner {
		_, request := mention.Leading(j.Message.Text)
		if paths := chosenFolder(request, p.memory.Offers); paths != nil {
			folder, err := firstFolder(paths, p.Turn)
			if err != nil {
				return false, errBadChoice
			}
			p.memory.Folder, switched = folder, true
		}
	}
	p.Folder = cmp.Or(p.memory.Folder, p.Folder)
	switch {
	case p.Level == policy.Chat && !p.Grants.FolderInstructions:
		p.Folder = ""
	case p.Folder == "":
		home, err := homeOf(p.Env)
		if err == nil {
			p.Folder = filepath.Join(home, chatFolders, j.chat)
			err = os.MkdirAll(p.Folder, 0o700)
		}
		if err != nil {
			return false, fault.Config.Errorf("cannot make the chat's folder: %w; give the tag one with --folder", err)
		}
	}
	return switched, nil
}

// firstFolder returns the first of the paths that exists, if turns may work in it.
func firstFolder(paths []string, t runner.Turn) (string, error) {
	home, _ := homeOf(t.Env) // CheckFolder says so if there is none
	i := slices.IndexFunc(paths, func(path string) bool {
		_, err := os.Stat(config.ExpandHome(path, home))
		return err == nil
	})
	if i < 0 {
		i = len(paths) - 1
	}
	return runner.CheckFolder(paths[i], t.Protected, t.Env)
}

func homeOf(env []string) (string, error) {
	for _, name := range []string{"USERPROFILE=", "HOME="} {
		for _, entry := range slices.Backward(env) {
			if home, ok := strings.CutPrefix(entry, name); ok && filepath.IsAbs(home) {
				return home, nil
			}
		}
	}
	return "", errors.New("HOME is not set")
}

// usableFolders are those of an agent's suggestions that the owner could choose.
func usableFolders(folders []string, t runner.Turn) (usable []string) {
	for _, folder := range folders {
		if dir, err := runner.CheckFolder(folder, t.Protected, t.Env); err == nil && !slices.Contains(usable, dir) {
			usable = append(usable, dir)
		}
	}
	return usable
}

func offerList(tag string, offers []string) string {
	if len(offers) == 0 {
		return ""
	}
	lines := []string{fmt.Sprintf("To work in one of these, send %s its number:", tag)}
	for i, folder := range offers {
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, folder))
	}
	return strings.Join(lines, "\n")
}

// Follows takes a bare number in the owner's own chat, soon after folders were offered there.
func (s *Service) Follows(ctx context.Context, o gate.Origin, text string) string {
	const longestPick = len("#5.")
	if !o.SelfChat || len(text) > longestPick || strings.EqualFold(text, "yes") || !s.used() {
		return ""
	}
	chat, err := s.Gate.ChatKey(o)
	if err != nil {
		return ""
	}
	// An offer can be read, and answered, before its send is confirmed and it is saved.
	if sending := s.queues.jobs(func(j *job) bool { return j.chat == chat && chosenFolder(text, j.offers) != nil }); len(sending) > 0 {
		return sending[0].Name
	}
	var name string
	var latest time.Time
	for _, tag := range s.Names() {
		m, err := s.recall(ctx, chat, tag)
		if err == nil && chosenFolder(text, m.Offers) != nil && s.Gate.Now().Sub(m.OfferedAt) < staleAfter && m.OfferedAt.After(latest) {
			name, latest = tag, m.OfferedAt
		}
	}
	return name
}
