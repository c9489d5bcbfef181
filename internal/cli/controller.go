package cli

import (
	"github.com/spf13/cobra"

	"bulkhead.dev/bulkhead/internal/controller"
)

func newControllerCommand(a *app) *cobra.Command {
	options := controller.Options{Matrix: a.matrix}
	command := &cobra.Command{
		Use:   "controller",
		Short: "Run the controller, which turns profiles and tenants into what Kubernetes enforces",
		Long: "Run the controller, which turns profiles and tenants into what Kubernetes enforces.\n\n" +
			"It must run as its service account. While it is stopped, good pods are admitted, bad ones are refused,\n" +
			"and new namespaces stay closed.",
		Example:     "  " + howToRunController,
		Annotations: map[string]string{serverAnnotation: "true"},
		Args:        cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config, err := a.restConfig()
			if err != nil {
				return err
			}
			return controller.Run(command.Context(), config, options)
		},
	}
	command.Flags().BoolVar(&options.LeaderElection, "leader-elect", true, "Act only while holding the lease; turn it off only if no other controller can run")
	command.Flags().StringVar(&options.MetricsAddress, "metrics-bind-address", "0", "Where to serve Prometheus metrics, such as 127.0.0.1:8080; 0 for nowhere")
	return command
}
