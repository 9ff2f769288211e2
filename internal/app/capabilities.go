package app

import (
	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

func (a *App) openCapability(spec config.Capability) (capability.Capability, error) {
	return nil, fault.Unsupported.Errorf("this whogoes has no capability like %s", spec.Name)
}
