package cli

import "github.com/spf13/cobra"

func (s *session) connectCommands() []*cobra.Command { return nil }
