package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/managed"
	"bulkhead.dev/bulkhead/internal/progress"
)

// warmUpTime is how long after a start the stored status is left alone, unless the picture is whole before that.
const warmUpTime = time.Minute

// status writes the status of the selector, the profiles and the templates.
type status struct {
	*env
	events events.EventRecorder
	// warmUntil is zero before the first reconcile.
	warmUntil time.Time
}

func setUpStatus(manager ctrl.Manager, e *env) error {
	return newController(manager, "status", 1).
		Watches(&v1alpha1.SecurityProfileSelector{}, enqueueWhole(briefly)).
		Watches(&v1alpha1.SecurityProfile{}, enqueueWhole(briefly)).
		Watches(&v1alpha1.NodeReport{}, enqueueWhole(slowly)).
		Watches(&corev1.Namespace{}, enqueueWhole(briefly)).
		Watches(&corev1.Node{}, enqueueWhole(slowly), nodeChanges).
		Watches(&corev1.Pod{}, enqueueWhole(slowly), cameOrWent).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			e.board.subscribe(func(_, _ view) { q.AddAfter(whole, briefly) })
			e.ledger.subscribe(func() { q.AddAfter(whole, briefly) })
			return nil
		})).
		Complete(paced(&status{env: e, events: manager.GetEventRecorder(managed.FieldManager)}))
}

func (r *status) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	selector := &v1alpha1.SecurityProfileSelector{}
	if err := r.cached.Get(ctx, whole.NamespacedName, selector); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	current := r.board.read()
	if current.selector != versionOf(selector) {
		return reconcile.Result{}, nil // the planner is about to say
	}
	summary, err := r.summarize(ctx, current, selector)
	if err != nil {
		return reconcile.Result{}, err
	}

	// A restart forgets all outcomes. Saying "in progress" of what was done long ago would be wrong, and a write.
	if r.warmUntil.IsZero() {
		r.warmUntil = time.Now().Add(warmUpTime)
	}
	previewing := current.previewed.selector != versionOf(selector)
	if left := time.Until(r.warmUntil); left > 0 && (summary.busy || previewing) && selector.Status.ObservedGeneration == selector.Generation {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	r.warmUntil = time.Now()

	// The selector comes last, so that whoever waits for it finds the rest written.
	if err := errors.Join(r.writeProfiles(ctx, current, summary), r.writeTemplates(ctx, current, summary)); err != nil {
		return retryIfStale(err)
	}
	publishMetrics(summary)
	return summary.untilExpiry(r.writeSelector(ctx, selector, current, summary))
}

func (r *status) writeSelector(ctx context.Context, selector *v1alpha1.SecurityProfileSelector, current view, summary *summary) error {
	before := selector.DeepCopy()
	selector.Status = summary.SecurityProfileSelectorStatus
	selector.Status.ObservedGeneration, selector.Status.Conditions = selector.Generation, slices.Clone(before.Status.Conditions)

	enforced := summary.enforced
	switch {
	case current.profileProblem != "" && current.plan != nil:
		enforced = progress.Condition(v1alpha1.ConditionEnforced, false, 0, progress.ReasonBadProfile,
			current.plan.Profile.Name+" stays in force as it was: "+current.profileProblem)
	case current.profileProblem != "":
		enforced = progress.Condition(v1alpha1.ConditionEnforced, false, 0, progress.ReasonBadProfile, current.profileProblem)
	case current.plan == nil:
		enforced = progress.Condition(v1alpha1.ConditionEnforced, false, 0, progress.ReasonNoProfile, "spec.enforce names no profile")
	}
	conditions := []metav1.Condition{enforced}
	if current.plan != nil {
		conditions = append(conditions, summary.supported(current.plan.Profile.Name))
	}
	if name := selector.Spec.Preview; name != "" {
		previewed := current.previewed.condition(versionOf(selector))
		if conditions = append(conditions, previewed); current.previewed.profile == name && current.previewed.gap != nil {
			selector.Status.Preview = name
		}
	}
	setConditions(&selector.Status.Conditions, selector.Generation, conditions)
	if err := r.patchStatus(ctx, before, selector); err != nil {
		return err
	}

	for _, condition := range conditions {
		old := meta.FindStatusCondition(before.Status.Conditions, condition.Type)
		if condition.Reason != progress.ReasonInProgress && (old == nil || old.Reason != condition.Reason || old.ObservedGeneration != selector.Generation) {
			kind := corev1.EventTypeNormal
			if condition.Status == metav1.ConditionFalse && condition.Reason != progress.ReasonNoProfile {
				kind = corev1.EventTypeWarning
			}
			r.events.Eventf(selector, nil, kind, condition.Reason, condition.Type, "%s", condition.Message)
		}
	}
	return nil
}

func (p previewed) condition(selector specVersion) metav1.Condition {
	switch {
	case p.selector != selector:
		return progress.Condition(v1alpha1.ConditionPreviewed, false, 0, progress.ReasonInProgress, "the gap is being worked out")
	case p.gap == nil:
		return progress.Condition(v1alpha1.ConditionPreviewed, false, 0, progress.ReasonFailed, p.problem)
	}
	return progress.Condition(v1alpha1.ConditionPreviewed, true, 0, "Previewed", "the status of "+p.profile+" has the gap")
}

func (r *status) writeProfiles(ctx context.Context, current view, summary *summary) error {
	var profiles v1alpha1.SecurityProfileList
	if err := r.cached.List(ctx, &profiles); err != nil {
		return err
	}
	var errs []error
	for i := range profiles.Items {
		profile := &profiles.Items[i]
		before := profile.DeepCopy()
		generation := current.generations[profileSource(profile.Name)]
		profile.Status.Mode, profile.Status.Rules, profile.Status.Preview = "", nil, nil
		conditions := []metav1.Condition{summary.supported(profile.Name)}

		if previewed := current.previewed; previewed.profile == profile.Name {
			profile.Status.Mode, generation = v1alpha1.ModePreview, min(generation, previewed.profileGeneration)
			conditions = append(conditions, previewed.condition(previewed.selector))
			if previewed.gap != nil {
				profile.Status.Preview, profile.Status.Rules = &previewed.gap.Preview, summary.previewedRules(previewed.gap, profile)
			}
		}
		switch {
		case current.plan == nil || current.plan.Profile.Name != profile.Name:
			conditions = append(conditions, progress.Condition(v1alpha1.ConditionEnforced, false, 0, "NotSelected", "the selector does not enforce it"))
		case current.profileProblem != "" && summary.selected == profile.Name:
			profile.Status.Mode, profile.Status.Rules = v1alpha1.ModeEnforce, summary.Rules[:len(current.plan.Profile.Rules)]
			conditions = append(conditions, progress.Condition(v1alpha1.ConditionEnforced, false, 0, progress.ReasonBadProfile,
				"its last good version stays in force: "+current.profileProblem))
		default:
			profile.Status.Mode, profile.Status.Rules = v1alpha1.ModeEnforce, summary.Rules[:len(current.plan.Profile.Rules)]
			conditions = append(conditions, summary.enforced)
		}
		profile.Status.ObservedGeneration = generation
		setConditions(&profile.Status.Conditions, generation, conditions)
		errs = append(errs, r.patchStatus(ctx, before, profile))
	}
	return errors.Join(errs...)
}

func (r *status) writeTemplates(ctx context.Context, current view, summary *summary) error {
	statusOf := func(kind, name string) v1alpha1.TemplateStatus {
		for _, rule := range summary.Rules {
			if !rule.Foreign() && rule.Kind == kind && rule.Name == name {
				return v1alpha1.TemplateStatus{ObservedGeneration: current.generations[managed.Source{Kind: kind, Name: name}], RuleProgress: rule.RuleProgress}
			}
		}
		return v1alpha1.TemplateStatus{}
	}
	var namespaced v1alpha1.NamespaceTemplateList
	var cluster v1alpha1.ClusterTemplateList
	errs := []error{r.cached.List(ctx, &namespaced), r.cached.List(ctx, &cluster)}
	for _, template := range namespaced.Items {
		before := template.DeepCopy()
		template.Status = statusOf(v1alpha1.KindNamespaceTemplate, template.Name)
		errs = append(errs, r.patchStatus(ctx, before, &template))
	}
	for _, template := range cluster.Items {
		before := template.DeepCopy()
		template.Status = statusOf(v1alpha1.KindClusterTemplate, template.Name)
		errs = append(errs, r.patchStatus(ctx, before, &template))
	}
	return errors.Join(errs...)
}

// setConditions makes these the only conditions, keeping the time of each one's last transition.
func setConditions(conditions *[]metav1.Condition, generation int64, wanted []metav1.Condition) {
	*conditions = slices.DeleteFunc(*conditions, func(c metav1.Condition) bool { return meta.FindStatusCondition(wanted, c.Type) == nil })
	for _, condition := range wanted {
		condition.ObservedGeneration = generation
		meta.SetStatusCondition(conditions, condition)
	}
}
