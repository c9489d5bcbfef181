// Package preview works out the gap between a cluster and a plan. It only decides.
package preview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/admission/evaluate"
	"bulkhead.dev/bulkhead/internal/admission/grant"
	"bulkhead.dev/bulkhead/internal/object/glob"
	"bulkhead.dev/bulkhead/internal/object/tally"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/plan/breach"
	"bulkhead.dev/bulkhead/internal/plan/inventory"
	"bulkhead.dev/bulkhead/internal/plan/tenancy"
)

// Snapshot is what a cluster holds now.
type Snapshot struct {
	Namespaces []corev1.Namespace
	Tenants    map[string]*v1alpha1.Tenant
	// Managed has our objects by namespace, the cluster-scoped ones under "".
	Managed map[string][]*unstructured.Unstructured
	// Foreign has everyone else's objects of the kinds that templates use.
	Foreign sets.Set[inventory.ID]
	// Unread are those of these kinds that may not be listed. Nothing is said of their objects.
	Unread []schema.GroupKind
	Named  Named
	// Judged has the objects of the kinds that rules judge, by namespace.
	Judged map[string][]evaluate.Object
	// LimitRanges has everyone else's by namespace.
	LimitRanges    map[string][]corev1.LimitRange
	RuntimeClasses map[string]*nodev1.RuntimeClass
	// Quotas has ours too.
	Quotas    map[string][]corev1.ResourceQuota
	Workloads Workloads
	// Injected is set if something other than Bulkhead may change new pods.
	Injected bool
	Callees  []Callee
	// ClusterSubjects are those of the ClusterRoleBindings.
	ClusterSubjects []rbacv1.Subject
	// Proposal has what would be applied along with the plan, and the scope of the comparison.
	Proposal Proposal
}

func (s *Snapshot) tenants() (tenants []v1alpha1.Tenant) {
	for _, name := range slices.Sorted(maps.Keys(s.Tenants)) {
		tenants = append(tenants, *s.Tenants[name])
	}
	return tenants
}

func sortedByName(namespaces []corev1.Namespace) []corev1.Namespace {
	return slices.SortedFunc(slices.Values(namespaces), func(a, b corev1.Namespace) int { return cmp.Compare(a.Name, b.Name) })
}

// tenantOf returns the Tenant that holds a namespace, or nil.
func (s *Snapshot) tenantOf(namespace *corev1.Namespace) *v1alpha1.Tenant {
	if named := s.Tenants[namespace.Labels[v1alpha1.TenantLabel]]; !tenancy.Withheld(&namespace.ObjectMeta, named) {
		return named
	}
	return nil
}

// Gap is what enforcing a plan would do.
type Gap struct {
	v1alpha1.Preview
	// Plan is what was compared.
	Plan *plan.Plan
	// Rules says for each rule how much it applies to, and how much of that needs no change.
	Rules map[inventory.Source]v1alpha1.RuleProgress
	// Workloads has every workload that would be refused or changed, where Preview has examples.
	Workloads []Outcome
	// Objects has every breach.
	Objects []breach.Breach
	// Connections, Traffic and AllClashes have all that CutOff, LostTraffic and Clashes count.
	Connections []Connection
	Traffic     []Loss
	AllClashes  []string
	// Pools has the users of those that would be deleted.
	Pools []PoolUsers
	// Unread are the kinds whose objects are in none of the counts.
	Unread []schema.GroupKind
}

// Compare works out the gap. Owners' bindings and shares of quota follow tenants, not profiles, and are not counted.
func Compare(ctx context.Context, target *plan.Plan, live *Snapshot) (*Gap, error) {
	cluster, err := live.proposed()
	if err != nil {
		return nil, err
	}
	gap := &Gap{Plan: target, Rules: map[inventory.Source]v1alpha1.RuleProgress{}, Unread: cluster.Unread}
	due := gap.compareObjects(target.Objects(cluster.Managed[""]), cluster.Managed[""], cluster.Foreign)
	for _, rule := range target.Rules {
		if rule.ClusterTemplate != nil {
			gap.count(rule.Source(), due)
		}
		if rule.Template != nil {
			for _, unserved := range rule.Template.Unserved {
				tally.Addf(&gap.Blocked, "%s", unserved)
			}
		}
	}

	namespaces, tenants, scope := sortedByName(cluster.Namespaces), cluster.tenants(), cluster.Proposal.Scope
	compared := slices.DeleteFunc(slices.Clone(namespaces), func(n corev1.Namespace) bool { return !plan.Governs(&n.ObjectMeta) || !scope.has(&n) })
	if len(compared) == 0 && !scope.whole() {
		return nil, fmt.Errorf("no namespace that a profile bears on matches %s", scope)
	}
	present, future, members := map[string]*corev1.Namespace{}, map[string]*corev1.Namespace{}, map[string][]corev1.Namespace{}
	for i := range live.Namespaces {
		present[live.Namespaces[i].Name] = &live.Namespaces[i]
	}
	for _, namespace := range namespaces {
		tenant := namespace.Labels[v1alpha1.TenantLabel]
		future[namespace.Name], members[tenant] = &namespace, append(members[tenant], namespace)
	}
	surplus := plan.Surplus(namespaces, func(name string) *v1alpha1.Tenant { return target.WithDefaults(cluster.Tenants[name]) })
	before, after, counted := live.network(), cluster.network(), sets.New[string]()
	for _, written := range compared {
		name, tenant := written.Name, written.Labels[v1alpha1.TenantLabel]
		planned := target.Namespace(&written.ObjectMeta, plan.Surroundings{
			Tenant: cluster.tenantOf(&written), Members: members[tenant], Objects: cluster.Managed[name],
			LimitRanges: cluster.LimitRanges[name], NetworkPolicies: networkPolicies(cluster.Judged[name]),
		})
		if reason := surplus[name]; reason != "" {
			planned.Grant = plan.Closed(planned.Grant, reason)
		}
		then := gap.compareNamespace(present[name], &written, planned, cluster)
		around := cluster.around(then, target.Facts, planned.Wanted)
		if err := gap.compareWorkloads(ctx, cmp.Or(present[name], &written), then, around, live); err != nil {
			return nil, err
		}
		future[name], after[name] = then, cluster.networkIn(then, planned.Objects)
		gap.findRelabelled(&written, then)
		gap.findLosses(name, before, after, cluster.Workloads.byNamespace[name])
		if gap.findClashes(then, planned.Wanted, around, cluster); !counted.Has(tenant) {
			counted.Insert(tenant)
			gap.findOverQuota(cluster.Tenants[tenant], members[tenant], cluster)
		}
	}
	gap.findCuts(before, after, cluster)
	gap.findIdleExceptions(tenants, scope, compared)
	gap.findUnusableOriginals(namespaces, cluster.Named)
	if err := gap.addDeclared(ctx, tenants, namespaces, scope); err != nil {
		return nil, err
	}
	return gap, gap.findBreaches(ctx, compared, future, tenants, cluster.Judged)
}

// Fails reports whether enforcing the plan would break something, or would leave one of its rules void.
func (g *Gap) Fails() bool {
	return g.RefusedWorkloads.Count+g.Blocked.Count+g.Breaches.Count+g.IdleExceptions.Count+g.CutOff.Count+g.Clashes.Count > 0 ||
		slices.ContainsFunc(g.Pools, PoolUsers.Any)
}

func networkPolicies(objects []evaluate.Object) (policies []networkingv1.NetworkPolicy) {
	for _, object := range objects {
		if policy, is := object.(*networkingv1.NetworkPolicy); is && inventory.SourceOf(object).Kind == "" {
			policies = append(policies, *policy)
		}
	}
	return policies
}

// findBreaches looks in some namespaces, and takes all as they would be.
func (g *Gap) findBreaches(ctx context.Context, compared []corev1.Namespace, namespaces map[string]*corev1.Namespace, tenants []v1alpha1.Tenant, objects map[string][]evaluate.Object) error {
	judge, err := breach.NewJudge(g.Plan.Compiled(tenants)...)
	if err != nil {
		return err
	}
	var voided int32
	for i := range compared {
		name := compared[i].Name
		found, err := judge.Find(ctx, namespaces[name], objects[name], func(other string) *corev1.Namespace { return namespaces[other] })
		if err != nil {
			return err
		}
		for _, b := range found {
			tally.Addf(&g.Breaches, "%s", b)
		}
		if g.Objects = append(g.Objects, found...); len(found) > 0 {
			voided++
		}
	}
	for source, progress := range g.Rules {
		if source.Kind == v1alpha1.KindWorkloadPolicy {
			progress.Done = min(progress.Done, progress.Total-voided)
			g.Rules[source] = progress
		}
	}
	return nil
}

func (g *Gap) findIdleExceptions(tenants []v1alpha1.Tenant, scope Scope, compared []corev1.Namespace) {
	for _, exception := range g.Plan.Selector.Exceptions {
		if !scope.whole() && !slices.ContainsFunc(compared, func(n corev1.Namespace) bool { return glob.MatchAny(exception.Namespaces, n.Name) }) {
			continue
		}
		if idle := g.Plan.Idle(exception, tenants); len(idle) > 0 {
			tally.Addf(&g.IdleExceptions, "%s", plan.DescribeException(exception.Namespaces, idle))
		}
	}
}

// compareNamespace takes one as it is, which is nil if it is new, and as a proposal has it. It returns it as it would be.
func (g *Gap) compareNamespace(now, written *corev1.Namespace, planned plan.Namespace, cluster *Snapshot) *corev1.Namespace {
	due := g.compareObjects(planned.Objects, cluster.Managed[written.Name], cluster.Foreign)
	then := written.DeepCopy()
	tenure, _ := grant.ReadTenure(&then.ObjectMeta)
	grant.Renew(&then.ObjectMeta, planned.Grant, tenure)
	if now == nil {
		now = written
		tally.Addf(&g.Added, "Namespace %s", now.Name)
	} else if !maps.Equal(now.Labels, then.Labels) || !maps.Equal(now.Annotations, then.Annotations) {
		tally.Addf(&g.Changed, "Namespace %s", now.Name)
	}
	if planned.Grant.State == v1alpha1.NamespaceClosed {
		tally.Addf(&g.Blocked, "Namespace %s would be closed: %s", now.Name, planned.Grant.Reason)
	}
	rules := maps.Clone(then.Annotations)
	if rules != nil {
		rules[grant.ProfileKey] = now.Annotations[grant.ProfileKey]
	}
	g.compareOverlays(then, planned, cluster.Named, due)
	for _, source := range planned.Sources {
		if source.Kind == v1alpha1.KindWorkloadPolicy && !maps.Equal(now.Annotations, rules) {
			due.Insert(source)
		}
		g.count(source, due)
	}
	return then
}

// compareObjects returns the sources that have work due.
func (g *Gap) compareObjects(objects plan.Objects, live []*unstructured.Unstructured, foreign sets.Set[inventory.ID]) sets.Set[inventory.Source] {
	due := sets.New[inventory.Source]()
	for _, wanted := range objects.Wanted {
		id := inventory.IDOf(wanted)
		switch existing := inventory.Find(live, wanted); {
		case slices.Contains(g.Unread, id.GroupKind): // it is not known to be done
		case foreign.Has(id):
			tally.Addf(&g.Blocked, "%v", inventory.ForeignError{ID: id})
		case existing == nil:
			tally.Addf(&g.Added, "%s", id)
		case inventory.Drifted(wanted, existing):
			tally.Addf(&g.Changed, "%s", id)
		default:
			continue
		}
		due.Insert(inventory.SourceOf(wanted))
	}
	for _, conflict := range objects.Conflicts {
		tally.Addf(&g.Blocked, "%s: %s", conflict.Source, conflict.Message)
		due.Insert(conflict.Source)
	}
	for _, leftover := range objects.Leftovers {
		if id := inventory.IDOf(leftover); !inventory.Disposable(leftover) {
			tally.Addf(&g.Released, "%s", id)
		} else {
			tally.Addf(&g.Removed, "%s", id)
		}
	}
	return due
}

func (g *Gap) count(source inventory.Source, due sets.Set[inventory.Source]) {
	progress := g.Rules[source]
	progress.Total++
	if !due.Has(source) {
		progress.Done++
	}
	g.Rules[source] = progress
}
