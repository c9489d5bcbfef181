package karpenter

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity/ec2"
)

// AnyType stands for the instance types of a cloud whose types are not known.
const AnyType = ""

// MayServe reports whether the NodePool could make a node with some labels.
func (p *NodePool) MayServe(selector labels.Set) bool {
	fixed, requirements := p.fixedLabels(), p.Spec.Template.Spec.Requirements
	for key, value := range selector {
		has, isFixed := fixed[key]
		declared := slices.ContainsFunc(requirements, func(r corev1.NodeSelectorRequirement) bool { return r.Key == key })
		if (isFixed && has != value) || (!isFixed && !declared && !wellKnown(key)) || !allows(requirements, labels.Set{key: value}) {
			return false
		}
	}
	return true
}

// wellKnown reports whether Karpenter may give a node a label that its NodePool does not declare.
func wellKnown(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return strings.HasPrefix(domain, "karpenter.") || slices.Contains([]string{
		"kubernetes.io", "node.kubernetes.io", "topology.kubernetes.io", "topology.k8s.aws", "eks.amazonaws.com", "kubernetes.azure.com",
	}, domain)
}

// fixedLabels are those that all of the NodePool's nodes have.
func (p *NodePool) fixedLabels() labels.Set {
	fixed := labels.Merge(p.Spec.Template.Labels, labels.Set{NodePoolLabel: p.Name})
	for _, r := range p.Spec.Template.Spec.Requirements {
		if r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 {
			fixed[r.Key] = r.Values[0]
		}
	}
	return fixed
}

// Uncovered returns the instance types that the NodePool may launch for a selector, and that no accepted overlay gives
// a figure. Zero is a figure, for a type with no address to spare, unless all have it.
//
// It errs towards more: a requirement that cannot be judged keeps a type in, and an overlay out.
func (p *NodePool) Uncovered(selector labels.Set, overlays []Overlay, catalog ec2.Catalog) []string {
	overlays = slices.DeleteFunc(slices.Clone(overlays), func(o Overlay) bool {
		_, names := o.Spec.Capacity[v1alpha1.ResourcePodIP]
		// Only the controller behind the feature gate sets the condition.
		return !names || !meta.IsStatusConditionTrue(o.Status.Conditions, "ValidationSucceeded")
	})
	slices.SortStableFunc(overlays, func(a, b Overlay) int { return cmp.Compare(b.Spec.Weight, a.Spec.Weight) })

	var launched, uncovered []string
	anyAddress := false
	fixed := p.fixedLabels()
	for _, name := range p.instanceTypes(catalog) {
		known := typeLabels(name, catalog)
		if !allows(p.Spec.Template.Spec.Requirements, known) || labels.Conflicts(selector, known) {
			continue
		}
		maps.Copy(known, fixed)
		heaviest := slices.IndexFunc(overlays, func(o Overlay) bool { return surelyMatches(o.Spec.Requirements, known) })
		if launched = append(launched, name); heaviest < 0 {
			uncovered = append(uncovered, name)
		} else if overlays[heaviest].Spec.Capacity.Name(v1alpha1.ResourcePodIP, "").Sign() > 0 {
			anyAddress = true
		}
	}
	if !anyAddress {
		return launched
	}
	return uncovered
}

func (p *NodePool) instanceTypes(catalog ec2.Catalog) []string {
	for _, r := range p.Spec.Template.Spec.Requirements {
		if r.Key == corev1.LabelInstanceTypeStable && r.Operator == corev1.NodeSelectorOpIn {
			return r.Values
		}
	}
	if p.Spec.Template.Spec.NodeClassRef.Kind == "EC2NodeClass" {
		return catalog.Names()
	}
	return []string{AnyType}
}

var ec2Family = regexp.MustCompile(`^([a-z]+)([0-9]+)`)

// typeLabels returns the labels that follow from a type's name and figures.
func typeLabels(name string, catalog ec2.Catalog) labels.Set {
	const prefix = "karpenter.k8s.aws/instance-"
	known := labels.Set{}
	if name != AnyType {
		known[corev1.LabelInstanceTypeStable] = name
	}
	if family, size, found := strings.Cut(name, "."); found {
		known[prefix+"family"], known[prefix+"size"] = family, size
	}
	if parts := ec2Family.FindStringSubmatch(name); parts != nil {
		known[prefix+"category"], known[prefix+"generation"] = parts[1], parts[2]
	}
	if cpus := catalog[name].CPUs; cpus > 0 {
		known[prefix+"cpu"] = strconv.Itoa(cpus)
	}
	return known
}

// allows reports whether no requirement rules out one of the labels.
func allows(requirements []corev1.NodeSelectorRequirement, known labels.Set) bool {
	return !slices.ContainsFunc(requirements, func(r corev1.NodeSelectorRequirement) bool { return known.Has(r.Key) && !holds(r, known[r.Key]) })
}

// surelyMatches reports whether the labels meet every requirement.
func surelyMatches(requirements []corev1.NodeSelectorRequirement, known labels.Set) bool {
	return !slices.ContainsFunc(requirements, func(r corev1.NodeSelectorRequirement) bool { return !known.Has(r.Key) || !holds(r, known[r.Key]) })
}

// holds judges a value by Kubernetes' operators, and Karpenter's Gte and Lte.
func holds(r corev1.NodeSelectorRequirement, value string) bool {
	switch r.Operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		return slices.Contains(r.Values, value) == (r.Operator == corev1.NodeSelectorOpIn)
	case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
		return r.Operator == corev1.NodeSelectorOpExists
	}
	number, numberErr := strconv.Atoi(value)
	bound, boundErr := strconv.Atoi(strings.Join(r.Values, ","))
	if numberErr != nil || boundErr != nil {
		return false
	}
	switch r.Operator {
	case corev1.NodeSelectorOpGt:
		return number > bound
	case "Gte":
		return number >= bound
	case corev1.NodeSelectorOpLt:
		return number < bound
	default:
		return number <= bound
	}
}
