package cli

import (
	"github.com/spf13/cobra"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/install"
)

const howToRunController = "bulkhead controller --as " + v1alpha1.ControllerUser

func newInstallCommand(a *app) *cobra.Command {
	var options install.Options
	command := &cobra.Command{
		Use:   "install",
		Short: "Put the kinds, roles and shipped profiles on the current cluster",
		Long: "Put the kinds, roles and shipped profiles on the current cluster.\n\n" +
			"Nothing changes for any workload until a profile is selected. It is safe to run again.\n" +
			"With --image, it also runs the agent on every node. No image is published: make image builds one.",
		Example: "  bulkhead install --context staging --image REGISTRY/bulkhead:TAG",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			c, err := a.connect()
			if err != nil {
				return err
			}
			results, err := install.Run(command.Context(), c, options)
			if err != nil {
				return err
			}
			return a.print(items[install.Result]{results}, func(p *page) {
				actions := map[string]int{}
				for _, result := range results {
					actions[result.Action]++
				}
				p.linef("Bulkhead is installed: %d objects created, %d updated, %d unchanged.", actions["created"], actions["updated"], actions["unchanged"])
				if actions["unchanged"] == 0 {
					p.linef("Start its controller with: %s", howToRunController)
				}
				if options.Image == "" {
					p.linef("No --image was given, so this installed no agent. Without one, no pod is verified to be isolated.")
				}
			})
		},
	}
	command.Flags().StringVar(&options.Image, "image", "", "Bulkhead's container image, for the agent (default: no agent)")
	return command
}

// items makes an object of a list, so that fields can be added beside it.
type items[T any] struct {
	Items []T `json:"items"`
}
