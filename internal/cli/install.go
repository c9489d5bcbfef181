package cli

import (
	"github.com/spf13/cobra"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/install"
)

const howToRunController = "bulkhead controller --as " + v1alpha1.ControllerUser

func newInstallCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "install",
		Short: "Put the kinds, roles and shipped profiles on the current cluster",
		Long: "Put the kinds, roles and shipped profiles on the current cluster.\n\n" +
			"Nothing changes for any workload until a profile is selected. It is safe to run again.",
		Example: "  bulkhead install --context staging",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			c, err := a.connect()
			if err != nil {
				return err
			}
			results, err := install.Run(command.Context(), c)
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
			})
		},
	}
}

// items makes an object of a list, so that fields can be added beside it.
type items[T any] struct {
	Items []T `json:"items"`
}
