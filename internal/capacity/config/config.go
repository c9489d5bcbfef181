// Package config writes capacities as the settings of kubelet and the autoscalers.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"bulkhead.dev/bulkhead/internal/capacity"
)

// The formats.
const (
	Kubelet           = "kubelet"
	Nodeadm           = "nodeadm"
	Karpenter         = "karpenter"
	NodeOverlays      = "node-overlays"
	ClusterAutoscaler = "cluster-autoscaler"
)

// Formats lists what Render can write.
func Formats() []string {
	return []string{Kubelet, Nodeadm, Karpenter, NodeOverlays, ClusterAutoscaler}
}

// Machine is one kind of node.
type Machine struct {
	capacity.Result
	// DaemonPods take an address on each node without asking for it.
	DaemonPods int
}

// advertised is what a new node will offer of ResourcePodIP.
func (m Machine) advertised() int {
	return max(*cmp.Or(m.PodIPs, m.MaxPods)-m.DaemonPods, 0)
}

func (m Machine) maxPods() int { return *m.MaxPods }

// Options adjust a configuration.
type Options struct {
	// NodePool restricts NodeOverlays to one of Karpenter's.
	NodePool string
	// StartupTaint has kubelet register its node with PodIPStartupTaint.
	StartupTaint bool
}

// File is a configuration, and what to know before using it.
type File struct {
	Text     string
	Warnings []string
}

// Render writes the configuration for some kinds of node. Where a format holds one figure, it is the lowest, which
// overcommits none of them.
func Render(format string, machines []Machine, options Options) (*File, error) {
	f := &File{}
	machines, err := f.usable(format, machines)
	if err != nil {
		return nil, err
	}
	switch format {
	case Kubelet:
		err = f.kubelet(machines, options)
	case Nodeadm:
		err = f.nodeadm(machines, options)
	case Karpenter:
		err = f.nodeClasses(machines)
	case NodeOverlays:
		err = f.overlays(machines, options)
	case ClusterAutoscaler:
		err = f.templateTags(machines)
	default:
		err = fmt.Errorf("the format %q is not one of %s", format, strings.Join(Formats(), ", "))
	}
	return f, err
}

// usable leaves out the machines on which the configuration would let no pod run.
func (f *File) usable(format string, machines []Machine) ([]Machine, error) {
	var kept []Machine
	var noAddress, noMemory []string
	for _, m := range machines {
		switch {
		case len(validation.IsValidLabelValue(m.InstanceType)) > 0:
			return nil, fmt.Errorf("%q is not the name of an instance type", m.InstanceType)
		case m.MaxPods == nil:
			return nil, errors.New("nothing limits the pods of such a node, so there is no figure to write; give --max-pods or --cap")
		case m.advertised() == 0 && format != NodeOverlays: // an overlay of 0 tells Karpenter just that
			noAddress = append(noAddress, cmp.Or(m.InstanceType, "this set-up"))
		case m.OutOfMemory && format != NodeOverlays && format != ClusterAutoscaler:
			noMemory = append(noMemory, m.InstanceType)
		default:
			kept = append(kept, m)
		}
	}
	if len(noAddress) > 0 {
		f.Warnings = append(f.Warnings, "left out, with no address to spare for a pod: "+some(noAddress))
	}
	if len(noMemory) > 0 {
		f.Warnings = append(f.Warnings, "left out, since kube-reserved would take all memory unless --max-pods is lower: "+some(noMemory))
	}
	if len(kept) == 0 {
		return nil, errors.New(strings.Join(append([]string{"there is no node to write a configuration for"}, f.Warnings...), "; "))
	}
	return kept, nil
}

// some lists the first few names.
func some(names []string) string {
	const few = 8
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}

// group is the instance types that share a figure.
type group struct {
	Machine
	types []string
}

// groupBy returns groups in rising order of a figure. A type that comes more than once counts with its lowest.
func groupBy(machines []Machine, figure func(Machine) int) []group {
	var groups []group
	seen := map[string]bool{}
	for _, m := range slices.SortedFunc(slices.Values(machines), func(a, b Machine) int {
		return cmp.Or(cmp.Compare(figure(a), figure(b)), cmp.Compare(a.InstanceType, b.InstanceType))
	}) {
		if seen[m.InstanceType] {
			continue
		}
		if seen[m.InstanceType] = true; len(groups) == 0 || figure(groups[len(groups)-1].Machine) != figure(m) {
			groups = append(groups, group{Machine: m})
		}
		if last := &groups[len(groups)-1]; m.InstanceType != "" {
			last.types = append(last.types, m.InstanceType)
		}
	}
	return groups
}

// lowest returns the machine with the lowest figure, and warns if others could have more.
func (f *File) lowest(machines []Machine, name string, figure func(Machine) int) Machine {
	byFigure := func(a, b Machine) int { return cmp.Compare(figure(a), figure(b)) }
	least, most := slices.MinFunc(machines, byFigure), slices.MaxFunc(machines, byFigure)
	if figure(least) != figure(most) {
		f.Warnings = append(f.Warnings, fmt.Sprintf("%s ranges from %d to %d on these nodes; this has the lowest, which is safe on all", name, figure(least), figure(most)))
	}
	return least
}

// add appends a YAML document under some lines of comment.
func (f *File) add(document any, comments ...string) error {
	if f.Text != "" {
		f.Text += "---\n"
	}
	for _, comment := range comments {
		f.Text += "# " + comment + "\n"
	}
	data, err := yaml.Marshal(document)
	f.Text += string(data)
	return err
}
