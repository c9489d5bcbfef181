package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"bulkhead.dev/bulkhead/internal/offline"
	"bulkhead.dev/bulkhead/internal/render"
)

func newRenderCommand(a *app) *cobra.Command {
	var (
		input   offlineFlags
		options render.Options
		dir     string
		verify  bool
	)
	command := &cobra.Command{
		Use:   "render [--config PATH] PATH...",
		Short: "Write, without a cluster, the objects that the controller would create",
		Long: `Write, without a cluster, the objects that the controller would create.

Those are the templates' objects and the owners' bindings, for each namespace in the config and the PATHs.
-n narrows that to one namespace, and --as is who creates the namespaces, for $(CREATOR).`,
		Example: `  bulkhead render cluster/
  bulkhead render cluster/ --output-dir rendered/
  bulkhead render cluster/ --output-dir rendered/ --verify
  bulkhead render --config cluster/ -n oil-new --tenant oil`,
		Annotations: map[string]string{formatsAnnotation: "yaml"},
		RunE: func(command *cobra.Command, paths []string) error {
			if dir == "" && (verify || command.Flags().Changed("output-dir")) {
				return errors.New("name the folder of the committed output with --output-dir")
			}
			cluster, err := input.load(a, command, paths)
			if err != nil {
				return err
			}
			options.Namespace = *a.connection.Namespace
			if err := renderable(cluster, options.Namespace); err != nil {
				return err
			}
			output := render.Render(cluster, options)
			for _, omission := range output.Omissions {
				a.notef("Left out: %s.", omission)
			}
			for _, problem := range output.Problems {
				a.notef("problem: %s", problem)
			}
			stale := false
			if dir == "" {
				err = a.printRendered(output.Objects)
			} else {
				stale, err = a.renderInto(dir, output.Objects, options.Namespace, verify)
			}
			return findingsIf(stale || len(output.Problems) > 0, err)
		},
	}
	input.addTo(command)
	command.Flags().StringVar(&dir, "output-dir", "", "Write a file for each namespace in this folder, and remove those written earlier that are obsolete")
	command.Flags().BoolVar(&verify, "verify", false, "Change nothing, and fail if the folder is not up to date")
	command.Flags().BoolVar(&options.All, "all", false, "Add the admission policies and the owners' cluster roles; these are for review, not for applying")
	return command
}

// renderable refuses input from which the output would lack something, and so might have files removed.
func renderable(cluster *offline.Cluster, namespace string) error {
	var faults []string
	for _, fault := range cluster.Faults(slices.Concat(cluster.Config, offline.Without(cluster.Changes, cluster.Config))) {
		faults = append(faults, fault.Error())
	}
	switch namespaces := cluster.Names("Namespace"); {
	case len(faults) > 0:
		return errors.New(strings.Join(faults, "\nerror: "))
	case cluster.PlanError != nil:
		return cluster.PlanError
	case namespace == "" && len(namespaces) == 0:
		return errors.New("nothing to render: the files hold no Namespace; add them, or name one with -n")
	case namespace != "" && !slices.Contains(namespaces, namespace) && cluster.Tenant == "" && !cluster.Standalone:
		return fmt.Errorf("the files hold no namespace %s; add it, or name its tenant with --tenant", namespace)
	}
	return nil
}

func (a *app) printRendered(objects []*unstructured.Unstructured) error {
	if a.output == "json" {
		return a.print(struct {
			APIVersion string                       `json:"apiVersion"`
			Kind       string                       `json:"kind"`
			Items      []*unstructured.Unstructured `json:"items"`
		}{"v1", "List", append([]*unstructured.Unstructured{}, objects...)}, nil)
	}
	documents, err := render.YAML(objects) // which escapes control characters
	if err == nil {
		_, err = a.out.Write(documents)
	}
	return err
}

// renderInto reports whether the folder is left stale.
func (a *app) renderInto(dir string, objects []*unstructured.Unstructured, only string, verify bool) (bool, error) {
	changes, err := render.Compare(dir, objects, only)
	if err != nil {
		return false, err
	}
	for i := 0; i < len(changes) && !verify; i++ {
		if err := changes[i].Make(); err != nil {
			return false, err
		}
	}
	stale := verify && len(changes) > 0
	return stale, a.print(struct {
		Objects  int             `json:"objects"`
		UpToDate bool            `json:"upToDate"`
		Changes  []render.Change `json:"changes"`
	}{len(objects), !stale, changes}, func(p *page) {
		done := map[render.State]string{render.Missing: "written", render.Stale: "updated", render.Obsolete: "removed"}
		for _, change := range changes {
			switch {
			case !verify:
				p.linef("%s: %s", change.File, done[change.State])
			case change.Line > 0:
				p.linef("%s:%d: %s", change.File, change.Line, change.State)
			default:
				p.linef("%s: %s", change.File, change.State)
			}
		}
		if stale {
			p.linef("%s is not up to date; run this again without --verify, and commit the result.", dir)
		} else {
			p.linef("%s is up to date.", dir)
		}
	})
}
