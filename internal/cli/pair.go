package cli

import "github.com/spf13/cobra"

func (s *session) pageCommands() []*cobra.Command { return nil }
