package cli

import "github.com/spf13/cobra"

func newNodeVerifyCommand(*app) *cobra.Command { return &cobra.Command{Use: "verify", Hidden: true} }
