package cli

import "github.com/spf13/cobra"

func (s *session) watchCommands() []*cobra.Command { return nil }
