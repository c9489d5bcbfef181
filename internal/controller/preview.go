package controller

import (
	"context"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/survey"
)

// previewInterval is how often a preview is renewed. Workloads are read then, not watched, so they take no memory between.
const previewInterval = time.Minute

// previewer works out the gap for the previewed profile.
type previewer struct{ *env }

func setUpPreview(manager ctrl.Manager, e *env) error {
	b := newController(manager, "preview", 1).Watches(&v1alpha1.Tenant{}, enqueueWhole(slowly), specChanges)
	for _, kind := range configurationKinds() {
		b = b.Watches(kind, enqueueWhole(briefly), specChanges)
	}
	return b.Complete(previewer{e})
}

func (r previewer) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	configuration, err := survey.ReadConfiguration(ctx, sharedNodes{r.cached})
	if err != nil || configuration.Selector == nil {
		return reconcile.Result{}, err
	}
	result := previewed{selector: versionOf(configuration.Selector), profile: configuration.Selector.Spec.Preview}
	var next reconcile.Result
	if result.profile != "" {
		result.profileGeneration = generations(configuration)[profileSource(result.profile)]
		next.RequeueAfter = previewInterval
		if result.gap, err = survey.Preview(ctx, r.live, survey.NewKinds(r.discovery), configuration, result.profile); err != nil {
			result.problem, next.RequeueAfter = err.Error(), maxBackoff
		} else {
			result.gap.Workloads = nil // status has only examples
		}
	}
	r.board.update(func(v *view) { v.previewed = result })
	return next, nil
}
