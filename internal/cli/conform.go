package cli

import "github.com/spf13/cobra"

func newConformCommand(*app) *cobra.Command { return &cobra.Command{Use: "conform", Hidden: true} }
