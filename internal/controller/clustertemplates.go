package controller

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/managed"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/progress"
	"bulkhead.dev/bulkhead/internal/store"
)

// clusterTemplates keeps the objects of ClusterTemplates applied.
type clusterTemplates struct{ *env }

func setUpClusterTemplates(manager ctrl.Manager, e *env) error {
	return newController(manager, "clustertemplates", 1).
		WatchesRawSource(onView(e.board, view.planRevision, addWhole)).
		WatchesRawSource(onStore(e.store, func(_ store.Event, q queue) { q.AddAfter(whole, briefly) }, v1alpha1.KindClusterTemplate)).
		Complete(clusterTemplates{e})
}

func (r clusterTemplates) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	target := r.board.read().plan
	if target == nil {
		return reconcile.Result{}, nil
	}
	objects := target.Objects(r.store.In(""))
	failures, err := r.applyEach(ctx, objects.Wanted)
	if err != nil {
		return retryIfStale(err)
	}
	outcome := progress.Outcome{Revision: target.Revision, Problems: append(failures, objects.Conflicts...)}
	if len(failures) == 0 {
		if err := r.removeEach(ctx, objects.Leftovers); err != nil {
			outcome.Failure = err.Error()
		}
	}
	r.board.update(func(v *view) { v.clusterObjects = outcome })
	if len(failures) > 0 || outcome.Failure != "" {
		return reconcile.Result{RequeueAfter: slowly}, nil
	}
	return reconcile.Result{}, nil
}

// applyEach goes on past an object that fails, so that one broken template does not stop the rest. It returns an error
// only for what a prompt retry will mend.
func (e *env) applyEach(ctx context.Context, objects []*unstructured.Unstructured) ([]plan.Problem, error) {
	var failures []plan.Problem
	for _, object := range objects {
		if err := e.store.Apply(ctx, object); stale(err) {
			return nil, err
		} else if err != nil {
			failures = append(failures, plan.Problem{Source: managed.SourceOf(object), Message: err.Error()})
		}
	}
	return failures, nil
}

func (e *env) removeEach(ctx context.Context, objects []*unstructured.Unstructured) error {
	var errs []error
	for _, object := range objects {
		errs = append(errs, e.store.Remove(ctx, object))
	}
	return errors.Join(errs...)
}
