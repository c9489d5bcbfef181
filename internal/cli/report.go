package cli

import "github.com/spf13/cobra"

func newReportCommand(*app) *cobra.Command { return &cobra.Command{Use: "report", Hidden: true} }
