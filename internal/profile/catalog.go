// Package profile resolves, copies and compares security profiles, and knows which versions they support.
package profile

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// Catalog holds profiles and the rules that they may name.
type Catalog struct {
	Profiles           []v1alpha1.SecurityProfile
	BootstrapPolicies  []v1alpha1.BootstrapPolicy
	ClusterTemplates   []v1alpha1.ClusterTemplate
	NamespaceTemplates []v1alpha1.NamespaceTemplate
	WorkloadPolicies   []v1alpha1.WorkloadPolicy
}

// Add puts a profile or a rule in the catalog, and ignores any other object.
func (c *Catalog) Add(object runtime.Object) {
	switch object := object.(type) {
	case *v1alpha1.SecurityProfile:
		c.Profiles = append(c.Profiles, *object)
	case *v1alpha1.BootstrapPolicy:
		c.BootstrapPolicies = append(c.BootstrapPolicies, *object)
	case *v1alpha1.ClusterTemplate:
		c.ClusterTemplates = append(c.ClusterTemplates, *object)
	case *v1alpha1.NamespaceTemplate:
		c.NamespaceTemplates = append(c.NamespaceTemplates, *object)
	case *v1alpha1.WorkloadPolicy:
		c.WorkloadPolicies = append(c.WorkloadPolicies, *object)
	}
}

// Resolved is a profile with the content of its rules. The controller stores the one that it enforces.
type Resolved struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Rules       []Rule `json:"rules"`
}

// Rule is a reference and the spec that it names. A foreign rule has no spec.
type Rule struct {
	v1alpha1.RuleReference `json:",inline"`

	Bootstrap         *v1alpha1.BootstrapPolicySpec   `json:"bootstrapPolicy,omitempty"`
	ClusterTemplate   *v1alpha1.ClusterTemplateSpec   `json:"clusterTemplate,omitempty"`
	NamespaceTemplate *v1alpha1.NamespaceTemplateSpec `json:"namespaceTemplate,omitempty"`
	Workload          *v1alpha1.WorkloadPolicySpec    `json:"workloadPolicy,omitempty"`
}

// Spec returns the rule's spec, or nil if it has none.
func (r Rule) Spec() any {
	switch {
	case r.Bootstrap != nil:
		return r.Bootstrap
	case r.ClusterTemplate != nil:
		return r.ClusterTemplate
	case r.NamespaceTemplate != nil:
		return r.NamespaceTemplate
	case r.Workload != nil:
		return r.Workload
	}
	return nil
}

// Resolve looks up a profile and each of its rules.
func (c *Catalog) Resolve(name string) (*Resolved, error) {
	profile := named(c.Profiles, name)
	if profile == nil {
		var known []string
		for i := range c.Profiles {
			known = append(known, c.Profiles[i].Name)
		}
		slices.Sort(known)
		return nil, fmt.Errorf("there is no profile %q; the profiles are: %s", name, strings.Join(known, ", "))
	}
	resolved := &Resolved{Name: name, Description: profile.Spec.Description}
	for i, reference := range profile.Spec.Rules {
		rule := c.rule(reference)
		if rule.Spec() == nil && !rule.Foreign() {
			return nil, fmt.Errorf("profile %s: spec.rules[%d] names %s %s, which does not exist", name, i, rule.Kind, rule.Name)
		}
		resolved.Rules = append(resolved.Rules, rule)
	}
	return resolved, nil
}

func (c *Catalog) rule(reference v1alpha1.RuleReference) Rule {
	rule := Rule{RuleReference: reference}
	if rule.Foreign() {
		return rule
	}
	rule.APIGroup = v1alpha1.Group
	switch rule.Kind {
	case v1alpha1.KindBootstrapPolicy:
		if found := named(c.BootstrapPolicies, rule.Name); found != nil {
			rule.Bootstrap = &found.Spec
		}
	case v1alpha1.KindClusterTemplate:
		if found := named(c.ClusterTemplates, rule.Name); found != nil {
			rule.ClusterTemplate = &found.Spec
		}
	case v1alpha1.KindNamespaceTemplate:
		if found := named(c.NamespaceTemplates, rule.Name); found != nil {
			rule.NamespaceTemplate = &found.Spec
		}
	case v1alpha1.KindWorkloadPolicy:
		if found := named(c.WorkloadPolicies, rule.Name); found != nil {
			rule.Workload = &found.Spec
		}
	}
	return rule
}

// AutoApplied returns, by name, the templates that apply beside any profile.
func (c *Catalog) AutoApplied() []Rule {
	var rules []Rule
	for i := range c.NamespaceTemplates {
		if template := &c.NamespaceTemplates[i]; template.Annotations[v1alpha1.AutoApplyAnnotation] == "true" {
			rules = append(rules, c.rule(v1alpha1.RuleReference{Kind: v1alpha1.KindNamespaceTemplate, Name: template.Name}))
		}
	}
	slices.SortFunc(rules, func(a, b Rule) int { return strings.Compare(a.Name, b.Name) })
	return rules
}

func named[T any, P interface {
	*T
	metav1.Object
}](objects []T, name string) *T {
	for i := range objects {
		if P(&objects[i]).GetName() == name {
			return &objects[i]
		}
	}
	return nil
}
