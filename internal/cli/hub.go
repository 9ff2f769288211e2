package cli

import "github.com/spf13/cobra"

func (s *session) hubCommands() []*cobra.Command { return nil }
