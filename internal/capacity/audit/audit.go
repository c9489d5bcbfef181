// Package audit compares, for each node of a cluster, the pods that it takes with the addresses that it has.
// It only decides.
package audit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity"
	"bulkhead.dev/bulkhead/internal/capacity/ec2"
	"bulkhead.dev/bulkhead/internal/object/tally"
	"bulkhead.dev/bulkhead/internal/object/workload"
)

// Settings is what the verdict on a node depends on, apart from the node and its pods.
type Settings struct {
	DaemonSets []appsv1.DaemonSet
	// ConfigMaps has the data of those that WantedConfigMaps names, as far as they could be read.
	ConfigMaps map[types.NamespacedName]map[string]string
	// Records are the plugins' own objects, as far as they could be read.
	Records capacity.Records
	Pools   []v1alpha1.Pool
	// Events are kubelet's of the reason SandboxFailed.
	Events []corev1.Event
	// Catalog is the embedded one if it is nil.
	Catalog ec2.Catalog
	// Cap applies the policy of 110 or 250 pods.
	Cap bool
}

// Snapshot is what is read of a cluster.
type Snapshot struct {
	Settings
	Nodes []corev1.Node
	// Pods has the unfinished pods by the name of their node.
	Pods map[string][]*workload.Placed
	// Warnings say what the snapshot lacks.
	Warnings []string
}

// Report is the verdict on a cluster.
type Report struct {
	// Items are the nodes, sorted by name.
	Items    []Node                `json:"items"`
	Summary  v1alpha1.PoolCapacity `json:"summary"`
	Warnings []string              `json:"warnings,omitempty"`
}

// Report judges every node.
func (s *Snapshot) Report() *Report {
	auditor := New(s.Settings)
	report := &Report{Items: make([]Node, len(s.Nodes)), Warnings: s.Warnings}
	for i := range s.Nodes {
		report.Items[i] = auditor.Node(&s.Nodes[i], s.Pods[s.Nodes[i].Name])
	}
	slices.SortFunc(report.Items, func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	report.Summary = Summarize(report.Items)
	return report
}

// Choice narrows a report to some nodes. A name that is empty narrows nothing.
type Choice struct {
	Pool, Node string
	Selector   labels.Selector
}

// ReportOn judges the chosen nodes, of which there must be one.
func (s *Snapshot) ReportOn(choice Choice) (*Report, error) {
	at := slices.IndexFunc(s.Pools, func(pool v1alpha1.Pool) bool { return pool.Name == choice.Pool })
	if choice.Pool != "" && at < 0 {
		return nil, fmt.Errorf("there is no Pool %q; choose nodes by their labels with --selector", choice.Pool)
	}
	chosen := *s
	chosen.Nodes = slices.DeleteFunc(slices.Clone(s.Nodes), func(node corev1.Node) bool {
		return !choice.Selector.Matches(labels.Set(node.Labels)) || cmp.Or(choice.Node, node.Name) != node.Name ||
			(choice.Pool != "" && !s.Pools[at].Spec.Selects(node.Labels))
	})
	if len(chosen.Nodes) == 0 {
		return nil, errors.New("there is no such node; for nodes that do not exist yet, describe their set-up with --cni")
	}
	return chosen.Report(), nil
}

// Fails reports whether a node is overcommitted or a pod is stuck or, if strict, whether any node is not right.
func (r *Report) Fails(strict bool) bool {
	sum := r.Summary
	return sum.Overcommitted.Count+sum.StuckPods.Count > 0 || (strict && sum.Wasteful.Count+sum.Assumed.Count+sum.Unknown.Count > 0)
}

// Auditor judges nodes one at a time.
type Auditor struct {
	settings Settings
	daemons  []daemon
	pools    []pool
	failures failures
}

type pool struct {
	*v1alpha1.Pool
	catalog ec2.Catalog
}

// New does the work that all nodes share. It keeps the settings, and does not change them.
func New(settings Settings) *Auditor {
	if settings.Catalog == nil {
		settings.Catalog = ec2.Embedded()
	}
	a := &Auditor{settings: settings, daemons: newDaemons(settings.DaemonSets), failures: newFailures(settings.Events)}
	for i := range settings.Pools {
		p := &settings.Pools[i]
		a.pools = append(a.pools, pool{p, catalogFor(p.Spec.Network, settings.Catalog)})
	}
	slices.SortFunc(a.pools, func(x, y pool) int { return cmp.Compare(x.Name, y.Name) })
	return a
}

// Summarize adds up nodes. It leaves out what changes with every pod, so that a status is seldom written.
func Summarize(nodes []Node) v1alpha1.PoolCapacity {
	var sum v1alpha1.PoolCapacity
	cnis := sets.New[v1alpha1.CNI]()
	findings := map[Verdict]*v1alpha1.Findings{Overcommitted: &sum.Overcommitted, Wasteful: &sum.Wasteful, Assumed: &sum.Assumed, Unknown: &sum.Unknown}
	for i := range nodes {
		node := &nodes[i]
		cnis.Insert(node.CNI)
		sum.MaxPods += int64(node.CurrentMaxPods)
		if node.PodIPs != nil {
			sum.PodIPs += int64(*node.PodIPs)
		}
		if node.Verdict == Right {
			sum.Right++
		} else {
			tally.Addf(findings[node.Verdict], "%s: %s", node.Name, node.Detail)
		}
		for _, pod := range node.StuckPods {
			tally.Addf(&sum.StuckPods, "%s/%s on %s: %s", pod.Namespace, pod.Name, node.Name, pod.Cause)
		}
	}
	sum.CNIs = sets.List(cnis.Delete(""))
	return sum
}
