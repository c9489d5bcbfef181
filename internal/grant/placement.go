package grant

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// Placement confines pods to pools.
type Placement struct {
	Pools []Pool
	// Keys are the label keys by which a pod names a pool, be it allowed or not.
	Keys []string
}

// Pool is a pool that pods may use.
type Pool struct {
	Name        string
	Selector    labels.Set
	Tolerations []v1alpha1.Toleration
	Default     bool
}

// Contains reports whether a node is in one of the pools.
func (p *Placement) Contains(nodeLabels map[string]string) bool {
	return slices.ContainsFunc(p.Pools, func(pool Pool) bool {
		return labels.ValidatedSetSelector(pool.Selector).Matches(labels.Set(nodeLabels))
	})
}

// Names returns the names of the pools.
func (p *Placement) Names() []string {
	var names []string
	for _, pool := range p.Pools {
		names = append(names, pool.Name)
	}
	return names
}

func (p *Placement) encode(annotations map[string]string) {
	var selectors, tolerations, defaults []string
	for _, pool := range p.Pools {
		selectors = append(selectors, pool.Selector.String())
		tolerations = append(tolerations, encodeTolerations(pool.Tolerations))
		if pool.Default {
			defaults = append(defaults, pool.Selector.String())
		}
	}
	annotations[Key(v1alpha1.RulePools)] = strings.Join(p.Names(), ";")
	annotations[PoolSelectorsKey] = strings.Join(selectors, ";")
	annotations[PoolTolerationsKey] = strings.Join(tolerations, ";")
	annotations[PoolDefaultsKey] = strings.Join(defaults, ";")
	annotations[PoolKeysKey] = strings.Join(p.Keys, ",")
}

func decodePlacement(annotations map[string]string) *Placement {
	joined, ok := annotations[Key(v1alpha1.RulePools)]
	if !ok {
		return nil
	}
	placement := &Placement{Keys: split(annotations[PoolKeysKey], ",")}
	names := split(joined, ";")
	selectors := strings.Split(annotations[PoolSelectorsKey], ";")
	tolerations := strings.Split(annotations[PoolTolerationsKey], ";")
	defaults := split(annotations[PoolDefaultsKey], ";")
	for i := range min(len(names), len(selectors), len(tolerations)) {
		selector, err := labels.ConvertSelectorToLabelsMap(selectors[i])
		if err != nil || len(selector) == 0 {
			continue // an unreadable pool allows no node
		}
		placement.Pools = append(placement.Pools,
			Pool{names[i], selector, decodeTolerations(tolerations[i]), slices.Contains(defaults, selectors[i])})
	}
	return placement
}

func encodeTolerations(tolerations []v1alpha1.Toleration) string {
	items := make([]string, len(tolerations))
	for i, toleration := range tolerations {
		value := string(toleration.Value)
		if toleration.Operator == corev1.TolerationOpExists {
			value = "*"
		}
		items[i] = toleration.Key + "=" + value + ":" + string(toleration.Effect)
	}
	return strings.Join(items, ",")
}

func decodeTolerations(text string) []v1alpha1.Toleration {
	var tolerations []v1alpha1.Toleration
	for _, item := range split(text, ",") {
		pair, effect, _ := strings.Cut(item, ":")
		key, value, _ := strings.Cut(pair, "=")
		toleration := v1alpha1.Toleration{Key: key, Value: v1alpha1.LabelValue(value), Effect: corev1.TaintEffect(effect)}
		if value == "*" {
			toleration.Operator, toleration.Value = corev1.TolerationOpExists, ""
		}
		tolerations = append(tolerations, toleration)
	}
	return tolerations
}
