package cli

import (
	"github.com/spf13/cobra"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/install"
)

const (
	controllerAsProcess = "bulkhead controller --as " + v1alpha1.ControllerUser
	howToRunController  = "bulkhead install --image IMAGE, or " + controllerAsProcess
)

func newInstallCommand(a *app) *cobra.Command {
	var options install.Options
	var dryRun bool
	command := &cobra.Command{
		Use:   "install",
		Short: "Put the kinds, the shipped profiles, the controller and the agent on the current cluster",
		Long: "Put the kinds, the shipped profiles, the controller and the agent on the current cluster.\n\n" +
			"Nothing changes for any workload until a profile is selected. Run it again to upgrade.\n" +
			"The controller and the agent need --image. No image is published: make image builds one.",
		Example:     "  bulkhead install --context staging --image REGISTRY/bulkhead:TAG\n  bulkhead install --image REGISTRY/bulkhead:TAG --dry-run > bulkhead.yaml",
		Annotations: map[string]string{formatsAnnotation: "yaml"},
		Args:        cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if dryRun {
				objects, err := install.Objects(options)
				if err != nil {
					return err
				}
				return a.printRendered(objects)
			}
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
				switch {
				case options.Image == "":
					p.linef("No --image was given, so this installed neither the controller nor the agent. To run the controller here: %s", controllerAsProcess)
				case actions["unchanged"] == 0:
					p.linef("It changes nothing until a profile is selected. Next: bulkhead profile list")
				}
			})
		},
	}
	command.Flags().StringVar(&options.Image, "image", "", "Bulkhead's container image, for the controller and the agent")
	command.Flags().StringArrayVar(&options.PullSecrets, "image-pull-secret", nil, "A Secret in "+v1alpha1.SystemNamespace+" to pull the image with; may be repeated")
	command.Flags().BoolVar(&options.NoAgent, "no-agent", false, "Leave out the agent, without which no pod is verified to be isolated")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "Print the manifests, and ask no cluster")
	return command
}

// items makes an object of a list, so that fields can be added beside it.
type items[T any] struct {
	Items []T `json:"items"`
}
