package cli

import "github.com/spf13/cobra"

func newBootstrapCommand(_ *app) *cobra.Command {
	return group("bootstrap", "Check, render and fix the settings of the control plane and kubelet")
}
