package app

import (
	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/capability/command"
	"github.com/whogoes/whogoes/internal/capability/schwab"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/oauth"
)

func (a *App) openCapability(spec config.Capability) (capability.Capability, error) {
	if spec.Name == config.Schwab {
		return a.openSchwab(spec)
	}
	return &command.Command{Name: spec.Name, Spec: commandSpec(spec), Secrets: a.secrets, RunDir: a.Home.Path(config.RunDir)}, nil
}

func (a *App) openSchwab(spec config.Capability) (*schwab.Schwab, error) {
	return schwab.New(schwab.Config{Secrets: a.secrets, BaseURL: spec.APIURL, CallbackURL: spec.CallbackURL, Timeout: spec.Deadline()})
}

func commandSpec(spec config.Capability) command.Spec {
	return command.Spec{Path: spec.Exec, SHA256: spec.SHA256, Summary: spec.Summary, Schema: spec.Schema,
		Env: spec.Env, Deadline: spec.Deadline(), Money: spec.Money, CostField: spec.CostField}
}

func acceptCapability(spec config.Capability) (config.Capability, error) {
	if spec.Name == config.Schwab {
		return spec, nil
	}
	accepted, err := command.Accept(commandSpec(spec))
	spec.Exec, spec.SHA256 = accepted.Path, accepted.SHA256
	return spec, err
}

func (a *App) capabilityLogin(spec config.Capability) (*oauth.Source, error) {
	if spec.Name != config.Schwab {
		return nil, nil
	}
	opened, err := a.openSchwab(spec)
	if err != nil {
		return nil, err
	}
	return opened.Login, nil
}
