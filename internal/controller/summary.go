package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/bootstrap"
	"bulkhead.dev/bulkhead/internal/glob"
	"bulkhead.dev/bulkhead/internal/grant"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/preview"
	"bulkhead.dev/bulkhead/internal/profile"
	"bulkhead.dev/bulkhead/internal/progress"
	"bulkhead.dev/bulkhead/internal/tally"
)

// summary is the state of the cluster under the plan in force.
type summary struct {
	v1alpha1.SecurityProfileSelectorStatus
	// selected is the profile that the selector asks for.
	selected string
	// enforced is the verdict on the profile in force, and busy whether some of it has not been looked at.
	enforced metav1.Condition
	busy     bool

	matrix     profile.Matrix
	kubernetes *version.Version
	*measurements
}

func (e *env) summarize(ctx context.Context, current view, selector *v1alpha1.SecurityProfileSelector) (*summary, error) {
	s := &summary{selected: selector.Spec.Enforce, matrix: e.matrix}
	server, err := e.discovery.ServerVersion()
	if err == nil {
		s.kubernetes, err = version.ParseGeneric(server.GitVersion)
	}
	var tenants v1alpha1.TenantList
	measured, measuredErr := e.readMeasurements(ctx)
	if err := errors.Join(err, measuredErr, e.cached.List(ctx, &tenants, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, err
	}
	s.measurements, s.Isolation = measured, measured.Status(usesUserNamespaces(current))
	if current.plan == nil {
		return s, nil
	}

	s.Enforce, s.Mutation = current.plan.Profile.Name, current.mutation
	count, err := e.countNamespaces(ctx, current, s)
	if err != nil {
		return nil, err
	}
	var enforced v1alpha1.SecurityProfile
	if err := e.cached.Get(ctx, client.ObjectKey{Name: s.Enforce}, &enforced); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	for _, rule := range current.plan.Rules {
		state, elsewhere := s.outsideRule(rule, v1alpha1.ModeEnforce, &enforced)
		switch {
		case elsewhere:
		case rule.ClusterTemplate != nil:
			state = progress.InCluster(rule, current.plan.Revision, current.clusterObjects)
		case rule.Workload != nil && current.admissionProblem != "":
			state = v1alpha1.RuleProgress{State: v1alpha1.RuleError, Message: tally.Clip(current.admissionProblem)}
		default:
			state = count.InNamespaces(rule)
			if rule.Workload != nil && current.stage != proven && state.State == v1alpha1.RuleEnforced {
				state.State, state.Message = v1alpha1.RuleInProgress, "no dry run has shown the admission policies at work yet"
			}
		}
		s.Rules = append(s.Rules, v1alpha1.RuleStatus{RuleReference: rule.RuleReference, RuleProgress: state})
	}

	s.busy = current.admittedRevision != current.plan.Revision || !count.Complete() || current.clusterObjects.Revision != current.plan.Revision ||
		slices.ContainsFunc(tenants.Items, func(tenant v1alpha1.Tenant) bool { return !e.ledger.hasTenant(tenant.Name) })
	failure := cmp.Or(current.admissionProblem, current.clusterObjects.Failure, strings.Join(count.Failures.Examples, "; "))
	s.enforced = progress.Enforced(s.Enforce, s.Rules[:len(current.plan.Profile.Rules)], failure, s.busy)
	return s, nil
}

func (e *env) countNamespaces(ctx context.Context, current view, s *summary) (*progress.Count, error) {
	var namespaces corev1.NamespaceList
	if err := e.cached.List(ctx, &namespaces, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for _, exception := range current.plan.Selector.Exceptions {
		s.Exceptions = append(s.Exceptions, v1alpha1.ExceptionStatus{Exception: exception})
	}
	count := &progress.Count{}
	for i := range namespaces.Items {
		namespace := &namespaces.Items[i]
		if !plan.Governs(&namespace.ObjectMeta) {
			if slices.Contains(v1alpha1.AlwaysExempt(), namespace.Name) {
				s.Namespaces.Exempt++
			}
			continue
		}
		state := grant.StateOf(&namespace.ObjectMeta)
		switch state {
		case v1alpha1.NamespaceOpen:
			s.Namespaces.Open++
		case v1alpha1.NamespaceExempt:
			s.Namespaces.Exempt++
		case v1alpha1.NamespaceClosed:
			tally.Addf(&s.Namespaces.Closed, "%s: %s", namespace.Name, cmp.Or(namespace.Annotations[grant.ReasonKey], "it is new"))
		}

		// A closed namespace that is merely waiting breaks no rule.
		switch outcome := e.ledger.get(namespace.Name, namespace.UID).Outcome; {
		case outcome.Revision != "" && outcome.Revision == current.revision():
			outcome.Pending = outcome.Pending && state != v1alpha1.NamespaceClosed
			count.Visited(namespace.Name, outcome)
		case state != v1alpha1.NamespaceClosed || namespace.Annotations[grant.VersionKey] != "":
			count.Unvisited(namespace.Name)
		}
		for i := range s.Exceptions {
			if glob.MatchAny(s.Exceptions[i].Namespaces, namespace.Name) {
				tally.Addf(&s.Exceptions[i].Matched, "%s", namespace.Name)
			}
		}
		if err := e.findStrays(ctx, namespace, &s.StrayPods); err != nil {
			return nil, err
		}
	}
	return count, nil
}

// outsideRule gives the state of a rule that nodes or another controller report on, if it is one.
func (s *summary) outsideRule(rule plan.Rule, mode v1alpha1.ProfileMode, of *v1alpha1.SecurityProfile) (v1alpha1.RuleProgress, bool) {
	switch {
	case rule.Foreign():
		return progress.Reported(rule.RuleReference, mode, of.Status.Reports), true
	case rule.Bootstrap != nil:
		policy := &v1alpha1.BootstrapPolicy{ObjectMeta: metav1.ObjectMeta{Name: rule.Name}, Spec: *rule.Bootstrap}
		return bootstrap.Summarize(policy, s.nodes, s.reports), true
	}
	return v1alpha1.RuleProgress{}, false
}

func (s *summary) previewedRules(gap *preview.Gap, of *v1alpha1.SecurityProfile) []v1alpha1.RuleStatus {
	var rules []v1alpha1.RuleStatus
	for _, rule := range gap.Plan.Rules[:len(gap.Plan.Profile.Rules)] {
		state, elsewhere := s.outsideRule(rule, v1alpha1.ModePreview, of)
		if !elsewhere {
			state = progress.InPreview(rule, gap.Rules[rule.Source()])
		}
		rules = append(rules, v1alpha1.RuleStatus{RuleReference: rule.RuleReference, RuleProgress: state})
	}
	return rules
}

func (s *summary) supported(name string) metav1.Condition {
	return progress.Supported(s.matrix.Judge(name, s.kubernetes))
}
