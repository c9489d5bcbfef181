package cli

import "github.com/spf13/cobra"

func newCapacityCommand(*app) *cobra.Command { return &cobra.Command{Use: "capacity", Hidden: true} }
