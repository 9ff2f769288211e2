package web

import (
	"net/http"
	"strings"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/tag"
)

// tagForm is a tag as its form shows it. A new one has no name.
type tagForm struct {
	config.Tag
	tag.Tally
}

func (tagForm) Choices() []runner.Runtime { return runner.Runtimes }
func (tagForm) Warning() string           { return owner.FullTagMeans }
func (tagForm) Consent() string           { return hub.ConsentFull }

func (v *visit) tagsPage() error {
	console := v.Local.Console
	if console == nil {
		return errNoGate
	}
	all, err := console.Tags(v.ctx, v.owner(), struct{}{})
	if err != nil {
		return err
	}
	status, err := console.TagStatus(v.ctx, v.owner(), struct{}{})
	if err != nil {
		return err
	}
	view := struct {
		clock
		New   tagForm
		Tags  []tagForm
		Chats []tag.Chat
	}{clock: v.clock(), New: tagForm{Tag: config.Tag{Level: policy.Edit}}, Chats: status.Chats}
	if installed := console.Tagging.Installed(); len(installed) > 0 {
		view.New.Runtime.Name = string(installed[0].Runtime)
	}
	for _, t := range all.Tags {
		form := tagForm{Tag: t}
		for _, standing := range status.Tags {
			if standing.Name == t.Name {
				form.Tally = standing.Tally
			}
		}
		view.Tags = append(view.Tags, form)
	}
	return v.page(http.StatusOK, "tags", "Tags", view)
}

// saveTag takes no program's path: a page can only choose among what is installed.
func (v *visit) saveTag() error {
	if v.Local.Console == nil {
		return errNoGate
	}
	by, err := v.fresh()
	if err != nil {
		return err
	}
	saved, err := v.Local.Console.SaveTag(v.ctx, by, owner.TagChange{
		Name: v.form.Get("name"), Runtime: &config.Runtime{Name: v.form.Get("runtime")}, Fallback: &config.Runtime{Name: v.form.Get("fallback")},
		Folder: new(v.form.Get("folder")), Level: new(policy.Level(v.form.Get("level"))), Instructions: new(v.text("instructions")),
		WebSearch: new(v.form.Has("web_search")), Servers: new(strings.Fields(strings.ReplaceAll(v.form.Get("servers"), ",", " "))),
		FolderInstructions: new(v.form.Has("folder_instructions")), Guests: new(v.form.Has("guests")),
		Consent: v.form.Get("consent"), NoProbe: !v.form.Has("probe"),
	})
	return v.done(err, "@"+saved.Tag.Name+" is saved.")
}

func (v *visit) removeTag() error {
	if v.Local.Console == nil {
		return errNoGate
	}
	by, err := v.fresh()
	if err == nil {
		_, err = v.Local.Console.RemoveTag(v.ctx, by, owner.Named{Name: v.form.Get("name")})
	}
	return v.done(err, "Removed, with all that it remembered.")
}

func (v *visit) forgetChat() error {
	if v.Local.Console == nil {
		return errNoGate
	}
	_, err := v.Local.Console.Forget(v.ctx, v.owner(), owner.Named{Name: v.form.Get("key")})
	return v.done(err, "That chat is forgotten.")
}
