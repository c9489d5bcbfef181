package plan

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/glob"
	"bulkhead.dev/bulkhead/internal/grant"
	"bulkhead.dev/bulkhead/internal/managed"
	"bulkhead.dev/bulkhead/internal/policy"
	"bulkhead.dev/bulkhead/internal/template"
)

// Namespace is the plan for one namespace.
type Namespace struct {
	// Grant is what the namespace gets once its objects are there.
	Grant grant.Grant
	// Sources are the rules that apply to it.
	Sources []managed.Source
	Objects
}

// Namespace plans a namespace, given the objects of ours in it. The tenant is nil if the namespace names none, or one
// that does not exist.
func (c *Cluster) Namespace(namespace *metav1.ObjectMeta, tenant *v1alpha1.Tenant, live []*unstructured.Unstructured) Namespace {
	var plan Namespace
	var claims []*unstructured.Unstructured
	// A tenant label beats an exemption.
	if namespace.Labels[v1alpha1.TenantLabel] == "" && glob.MatchAny(c.Selector.ExemptNamespaces, namespace.Name) {
		plan.Grant.State = v1alpha1.NamespaceExempt
	} else {
		lifted := c.lifted(namespace.Name)
		plan.Grant = c.grant(namespace, tenant, lifted)

		// Templates see the labels as they will be, so that opening a namespace does not change what it should have.
		granted := namespace.DeepCopy()
		plan.Grant.Write(granted)
		for _, rule := range c.Rules {
			switch {
			case rule.Workload != nil:
				plan.Sources = append(plan.Sources, rule.Source())
			case rule.NamespaceTemplate != nil && rule.Template != nil && rule.Template.Matches(granted) &&
				!slices.Contains(lifted, v1alpha1.RuleID(rule.Source().String())):
				plan.Sources = append(plan.Sources, rule.Source())
				claims = append(claims, rule.Template.ObjectsFor(granted)...)
			}
		}
	}
	plan.Objects = c.settle(claims, live, v1alpha1.KindNamespaceTemplate)
	return plan
}

func (c *Cluster) lifted(namespace string) []v1alpha1.RuleID {
	var rules []v1alpha1.RuleID
	for _, exception := range c.Selector.Exceptions {
		if glob.MatchAny(exception.Namespaces, namespace) {
			rules = append(rules, exception.Rules...)
		}
	}
	return rules
}

func (c *Cluster) grant(namespace *metav1.ObjectMeta, tenant *v1alpha1.Tenant, lifted []v1alpha1.RuleID) grant.Grant {
	g := grant.Grant{State: v1alpha1.NamespaceOpen, Profile: c.Profile.Name, Tenant: namespace.Labels[v1alpha1.TenantLabel]}
	for _, rule := range c.Rules {
		if rule.Workload != nil {
			g.Impose(*rule.Workload)
		}
	}
	g.UserNamespaceSettings.UnsupportedRuntimes = slices.Concat(g.UserNamespaceSettings.UnsupportedRuntimes, c.Facts.HostUserRuntimes)
	g.Placement, _ = c.Place(tenant)
	switch {
	case g.Tenant == "":
		g.Lift(v1alpha1.RuleControlPlaneNodes)
		g.Lift(v1alpha1.RuleNetworkPolicies)
	case tenant != nil:
		g.Cordoned = tenant.Spec.Cordoned
		g.SetLists(tenant.Spec.AllowLists)
	case grant.OpenFor(namespace, g.Tenant):
		// Its tenant was deleted. It keeps what may have come from the tenant, so that it neither stops nor loosens.
		last := grant.Read(namespace)
		g.Placement, g.Cordoned = last.Placement, last.Cordoned
		for rule, list := range last.Lists {
			g.SetList(rule, list)
		}
	default:
		g = Closed(g, fmt.Sprintf("its tenant %s does not exist", g.Tenant))
	}

	for _, rule := range lifted {
		g.Lift(rule)
	}
	if !c.Facts.OpenControlPlane && !mayTolerateControlPlane(g) {
		g.Lift(v1alpha1.RuleControlPlaneNodes) // the taint does its job
	}
	for rule, list := range g.Lists {
		list.ClusterDefault = c.Facts.DefaultClasses[rule]
		if rule == v1alpha1.RuleIngressHosts {
			list.Allowed = substituted(list.Allowed, namespace)
		}
		g.Lists[rule] = list
	}
	return g
}

func mayTolerateControlPlane(g grant.Grant) bool {
	_, limited := g.Lists[v1alpha1.RuleTolerations]
	return !limited || (g.Placement != nil && slices.ContainsFunc(g.Placement.Pools, func(pool grant.Pool) bool {
		return slices.ContainsFunc(pool.Tolerations, func(t v1alpha1.Toleration) bool { return t.Key == policy.ControlPlaneKey })
	}))
}

// Place resolves the pools of a tenant, or of the namespaces that have none, and says what is wrong with them.
func (c *Cluster) Place(tenant *v1alpha1.Tenant) (*grant.Placement, []string) {
	if tenant == nil {
		return c.pools.Place(c.Selector.Pools, nil)
	}
	return c.pools.Place(cmp.Or(tenant.Spec.Pools, c.Selector.Pools), tenant)
}

// Closed returns a grant that admits no pod. Its rules for other kinds stay in force.
func Closed(g grant.Grant, reason string) grant.Grant {
	g.State, g.Reason = v1alpha1.NamespaceClosed, reason
	return g
}

func substituted(texts []string, namespace *metav1.ObjectMeta) []string {
	replacer := template.Placeholders(namespace)
	result := make([]string, len(texts))
	for i, text := range texts {
		result[i] = replacer.Replace(text)
	}
	return result
}

// Governs reports whether a namespace gets a plan. Kubernetes' own and Bulkhead's are never written to.
func Governs(namespace *metav1.ObjectMeta) bool {
	return namespace.DeletionTimestamp == nil && namespace.Name != v1alpha1.CanaryNamespace &&
		!slices.Contains(v1alpha1.AlwaysExempt(), namespace.Name)
}
