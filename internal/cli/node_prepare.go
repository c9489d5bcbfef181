package cli

import "github.com/spf13/cobra"

func newNodePrepareCommand(*app) *cobra.Command { return &cobra.Command{Use: "prepare", Hidden: true} }
