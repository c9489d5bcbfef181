package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
	"bulkhead.dev/bulkhead/internal/capacity/config"
	"bulkhead.dev/bulkhead/internal/capacity/ec2"
	"bulkhead.dev/bulkhead/internal/digest"
	"bulkhead.dev/bulkhead/internal/manifest"
	"bulkhead.dev/bulkhead/internal/survey"
)

// capacityCluster is the flags that choose a cluster and its nodes.
type capacityCluster struct {
	flags                *pflag.FlagSet
	files                []string
	pool, selector, node string
	strict               bool
}

func (c *capacityCluster) addFlags(to *pflag.FlagSet) {
	c.flags = pflag.NewFlagSet("", pflag.ContinueOnError)
	c.flags.SortFlags = false
	c.flags.StringArrayVarP(&c.files, "filename", "f", nil, "In place of the cluster, read saved output of kubectl get -o yaml: a file, a folder, or - for standard input")
	c.flags.StringVar(&c.pool, "pool", "", "Only the nodes of this Pool")
	c.flags.StringVarP(&c.selector, "selector", "l", "", "Only the nodes with these labels")
	c.flags.StringVar(&c.node, "node", "", "Only this node, with its arithmetic")
	c.flags.BoolVar(&c.strict, "strict", false, "Count as findings the nodes that are wasteful or unknown")
	to.AddFlagSet(c.flags)
}

func (c *capacityCommand) runCluster(catalog ec2.Catalog) error {
	selector, err := labels.Parse(c.cluster.selector)
	if err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	cluster, err := c.readCluster()
	if err != nil {
		return err
	}
	if name := c.cluster.pool; name != "" && !slices.ContainsFunc(cluster.Pools, func(pool v1alpha1.Pool) bool { return pool.Name == name }) {
		return fmt.Errorf("there is no Pool %q; choose nodes by their labels with --selector", name)
	}
	cluster.Catalog, cluster.Cap = catalog, c.cap
	report := cluster.Report()
	report.Items = slices.DeleteFunc(report.Items, func(node audit.Node) bool {
		return !selector.Matches(labels.Set(node.Labels)) || cmp.Or(c.cluster.node, node.Name) != node.Name ||
			(c.cluster.pool != "" && !slices.Contains(node.Pools, c.cluster.pool))
	})
	if len(report.Items) == 0 {
		return errors.New("there is no such node; for nodes that do not exist yet, describe their set-up with --cni")
	}
	report.Summary = audit.Summarize(report.Items)

	for _, warning := range report.Warnings {
		c.notef("warning: %s", warning)
	}
	if c.wantsConfig() {
		machines, err := c.machinesLike(report.Items)
		if err != nil {
			return err
		}
		return c.writeConfig(machines)
	}
	sum := report.Summary
	found := sum.Overcommitted.Count+sum.StuckPods.Count > 0 || (c.cluster.strict && sum.Wasteful.Count+sum.Unknown.Count > 0)
	return findingsIf(found, c.print(report, func(p *page) { writeNodeCapacities(p, report) }))
}

func (c *capacityCommand) readCluster() (*audit.Cluster, error) {
	if len(c.cluster.files) == 0 {
		connection, err := c.connect()
		if err != nil {
			return nil, err
		}
		return survey.ReadCapacity(c.Context(), connection)
	}
	files, err := (&manifest.Loader{Stdin: c.InOrStdin()}).Load(c.cluster.files...)
	if err != nil {
		return nil, err
	}
	var dump audit.Dump
	for _, file := range files {
		if len(file.Problems) > 0 {
			return nil, file.Problems[0]
		}
		for _, object := range file.Objects {
			if err := dump.Add(object.Unstructured()); err != nil {
				return nil, fmt.Errorf("%s: %w", file.Name, err)
			}
		}
	}
	cluster, err := dump.Cluster()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(c.cluster.files, ", "), err)
	}
	return cluster, nil
}

// machinesLike returns the kinds of node to configure. Karpenter needs an overlay for every type that it may launch,
// not only for those that run now.
func (c *capacityCommand) machinesLike(nodes []audit.Node) ([]config.Machine, error) {
	var machines []config.Machine
	expanded := map[string]bool{}
	for i := range nodes {
		node := &nodes[i]
		results := []capacity.Result{node.Result}
		switch {
		case node.Verdict == audit.Unknown:
			return nil, fmt.Errorf("the capacity of %s is unknown: %s; --pool or --selector can leave it out", node.Name, node.Detail)
		case !node.Setup.ByInstance():
			results[0].InstanceType = ""
		case c.output == config.NodeOverlays:
			like := node.Setup
			like.Instance, like.CPUs, like.MaxPods = nil, 0, 0
			if kind := digest.Of(like, like.CNIVersion.String(), node.Pools, node.DaemonPods); !expanded[kind] {
				results, expanded[kind] = node.OnEveryInstanceType(), true
			}
		}
		for _, result := range results {
			machines = append(machines, config.Machine{Result: result, DaemonPods: node.DaemonPods})
		}
	}
	return machines, nil
}
