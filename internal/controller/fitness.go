package controller

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/isolation"
	"bulkhead.dev/bulkhead/internal/managed"
	"bulkhead.dev/bulkhead/internal/tally"
)

// fitness acts on what was measured of nodes: it keeps pods with user namespaces off the unfit ones, and tells each
// Pool whether its nodes are as it declares.
type fitness struct {
	*env
	events events.EventRecorder
}

func setUpFitness(manager ctrl.Manager, e *env) error {
	return newController(manager, "fitness", 1).
		Watches(&v1alpha1.Pool{}, enqueueWhole(briefly), specChanges).
		Watches(&v1alpha1.NodeReport{}, enqueueWhole(slowly)).
		Watches(&corev1.Node{}, enqueueWhole(briefly), nodeChanges).
		Watches(&corev1.Pod{}, enqueueWhole(slowly), cameOrWent).
		WatchesRawSource(onView(e.board, view.planRevision, addWhole)).
		Complete(paced(fitness{e, manager.GetEventRecorder(managed.FieldManager)}))
}

func (r fitness) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	var pools v1alpha1.PoolList
	measured, err := r.readMeasurements(ctx)
	if err := errors.Join(err, r.cached.List(ctx, &pools)); err != nil {
		return reconcile.Result{}, err
	}
	var errs []error
	// With no plan, either no profile was ever selected, or the controller has only just started and must undo nothing.
	if current := r.board.read(); current.plan != nil {
		for _, mark := range measured.Marks(usesUserNamespaces(current)) {
			errs = append(errs, r.mark(ctx, mark))
		}
	}
	for i := range pools.Items {
		pool := &pools.Items[i]
		before := pool.DeepCopy()
		meta.SetStatusCondition(&pool.Status.Conditions, measured.IDsAsDeclared(pool))
		errs = append(errs, r.patchStatus(ctx, before, pool))
	}
	return measured.untilExpiry(errors.Join(errs...))
}

func (r fitness) mark(ctx context.Context, mark isolation.Mark) error {
	node := mark.Apply()
	if node == nil {
		return nil
	}
	// The patch replaces the list of taints, so it must not land on a node that has changed.
	if err := r.cached.Patch(ctx, node, client.MergeFromWithOptions(mark.Node, client.MergeFromWithOptimisticLock{})); err != nil {
		return client.IgnoreNotFound(err)
	}
	if mark.Fault == "" {
		r.events.Eventf(node, nil, corev1.EventTypeNormal, "Eligible", "Unmark", "pods with user namespaces are no longer kept off it")
	} else {
		r.events.Eventf(node, nil, corev1.EventTypeWarning, "UnfitForUserNamespaces", "Mark", "%s: %s", mark.Way, tally.Clip(mark.Fault))
	}
	return nil
}
