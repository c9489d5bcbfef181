package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/bootstrap"
	"bulkhead.dev/bulkhead/internal/host"
)

type fixedNode struct {
	DryRun bool `json:"dryRun"`
	// Repairs were made, or with DryRun would be.
	Repairs   []bootstrap.Repair   `json:"repairs"`
	Leftovers []bootstrap.Leftover `json:"leftovers"`
}

func newBootstrapFixCommand(a *app) *cobra.Command {
	var (
		choice policyChoice
		dir    string
		dryRun bool
	)
	command := &cobra.Command{
		Use:   "fix",
		Short: "Tighten the modes and owners of the components' files",
		Long: "Tighten the modes and owners of the components' files.\n\n" +
			"It only takes permissions away and gives files to root. It changes no setting and no file's content.\n" +
			"A file that still falls short afterwards, as every one does after --dry-run, is a finding.",
		Example: "  sudo bulkhead bootstrap fix --dry-run\n  sudo bulkhead bootstrap fix --root /mnt/image",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			rules, err := choice.rules(command.Context(), a)
			if err != nil {
				return err
			}
			root, inspection, err := inspectRoot(dir)
			if err != nil {
				return err
			}
			defer root.Close()

			fixed := fixedNode{DryRun: dryRun}
			fixed.Repairs, fixed.Leftovers = inspection.PlanRepairs(rules)
			if !dryRun {
				fixed.Repairs, err = repairAll(root, fixed.Repairs)
			}
			return findingsIf(fixed.fallsShort(), errors.Join(err, a.print(fixed, fixed.describe)))
		},
	}
	choice.addFlags(command)
	addRootFlag(command, &dir)
	command.Flags().BoolVar(&dryRun, "dry-run", false, "Say what would change, and change nothing")
	return command
}

// repairAll carries on past a failure, and returns the repairs that were made.
func repairAll(root *host.Root, repairs []bootstrap.Repair) ([]bootstrap.Repair, error) {
	made := []bootstrap.Repair{}
	var failures error
	for _, repair := range repairs {
		var err error
		if repair.Revoke != 0 {
			err = root.Revoke(repair.Path, repair.Revoke)
		}
		if err == nil && (repair.ToRootUser || repair.ToRootGroup) {
			err = root.GiveToRoot(repair.Path, repair.ToRootUser, repair.ToRootGroup)
		}
		if err == nil {
			made = append(made, repair)
		} else {
			failures = errors.Join(failures, fmt.Errorf("change %s of %s: %w", repair.Change, repair.Path, err))
		}
	}
	if errors.Is(failures, fs.ErrPermission) {
		failures = fmt.Errorf("%w\nrun this as root", failures)
	}
	return made, failures
}

func (f fixedNode) fallsShort() bool {
	return f.DryRun && len(f.Repairs) > 0 ||
		slices.ContainsFunc(f.Leftovers, func(l bootstrap.Leftover) bool { return l.Outcome == v1alpha1.OutcomeFail })
}

func (f fixedNode) describe(p *page) {
	verb := "changed"
	if f.DryRun {
		verb = "would change"
	}
	for _, repair := range f.Repairs {
		p.row(verb, repair.Path+": "+repair.Change)
	}
	for _, leftover := range f.Leftovers {
		p.row(leftover.Outcome, leftover.Rule+": "+leftover.Detail)
	}
	if len(f.Repairs) == 0 {
		p.linef("Nothing was changed.")
	}
}
