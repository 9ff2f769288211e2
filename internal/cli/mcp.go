package cli

import "github.com/spf13/cobra"

func (s *session) mcpCommands() []*cobra.Command { return nil }
