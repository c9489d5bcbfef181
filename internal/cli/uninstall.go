package cli

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"bulkhead.dev/bulkhead/internal/uninstall"
)

// uninstalled is the result of bulkhead uninstall.
type uninstalled struct {
	DryRun bool `json:"dryRun"`
	Purge  bool `json:"purge"`
	uninstall.Inventory
	// Stranded are the unscheduled pods that must be created again.
	Stranded []string `json:"stranded,omitempty"`
}

func newUninstallCommand(a *app) *cobra.Command {
	var result uninstalled
	var yes bool
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Take Bulkhead off the current cluster, and leave namespaces, workloads and their access in place",
		Long: "Take Bulkhead off the current cluster, and leave namespaces, workloads and their access in place.\n\n" +
			"It first says what it will do, and on a terminal asks before it does. It is safe to run again.",
		Example: "  bulkhead uninstall --dry-run\n  bulkhead uninstall --purge --yes",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			c, err := a.connect()
			if err != nil {
				return err
			}
			if result.Inventory, err = uninstall.Survey(command.Context(), c); err != nil {
				return err
			}
			if result.DryRun || result.Empty() {
				return a.print(result, result.writePlan)
			}
			if err := a.write(a.err, result.writePlan); err != nil {
				return err
			}
			if !yes && isTerminal(command.InOrStdin()) && !a.confirmed(command.InOrStdin()) {
				return errors.New("not confirmed, so nothing was changed")
			}
			result.Stranded, err = uninstall.Run(command.Context(), c, result.Purge, func(step string) { a.notef("Now %s.", step) })
			if err != nil {
				return err
			}
			return a.print(result, func(p *page) {
				p.linef("Bulkhead is uninstalled.")
				for _, pod := range result.Stranded {
					p.linef("Create pod %s again: it requests a resource that no node has any more.", pod)
				}
			})
		},
	}
	command.Flags().BoolVar(&result.Purge, "purge", false, "Also remove templates' objects, shares of quota and the profile's Pod Security labels")
	command.Flags().BoolVar(&result.DryRun, "dry-run", false, "Say what would be done, and change nothing")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "Do not ask")
	return command
}

func (a *app) confirmed(answers io.Reader) bool {
	a.notef("Go on? [y/N]")
	answer, _ := bufio.NewReader(answers).ReadString('\n') // no answer is no
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

func (u *uninstalled) writePlan(p *page) {
	if u.Empty() {
		p.linef("Bulkhead is not installed on this cluster.")
		return
	}
	p.linef("Uninstalling removes:")
	p.linef("  the controller, the agent, the admission policies, and Bulkhead's marks on nodes")
	p.linef("  Bulkhead's kinds, and with them %d objects of yours; save those with: kubectl get bulkhead -o yaml", u.Declared)
	p.linef("  owners' rights to create and relabel namespaces")
	p.linef("  the grants of %d namespaces, so that pools and user namespaces are no longer enforced", u.Granted)
	if u.Purge {
		p.linef("  %d objects that templates and tenants' quotas made, but no volume claim, pod or namespace", u.Made)
		p.linef("  the profile's Pod Security labels, so that owners can run privileged pods")
	}
	if closed := u.Closed; len(closed) > 0 {
		p.linef("It opens %d closed namespaces, whose owners get no new rights: %s", len(closed), strings.Join(closed[:min(len(closed), maxRows)], ", "))
	}
	p.linef("It keeps every namespace, every workload, and owners' access to their namespaces.")
	if !u.Purge {
		p.linef("It keeps Pod Security labels, and %d objects that templates and tenants' quotas made; --purge removes those.", u.Made)
	}
}
