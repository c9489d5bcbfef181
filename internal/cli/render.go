package cli

import "github.com/spf13/cobra"

func newRenderCommand(*app) *cobra.Command { return &cobra.Command{Use: "render", Hidden: true} }
