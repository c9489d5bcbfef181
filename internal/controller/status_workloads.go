package controller

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/admission/grant"
	"bulkhead.dev/bulkhead/internal/cluster/read"
	"bulkhead.dev/bulkhead/internal/controller/status"
)

const (
	// quietInterval is how often workloads are judged while none is refused. Admission judges those that change, so it is
	// nearly always a change of a grant or a Tenant that makes one so, and those are watched.
	quietInterval = 10 * time.Minute
	// workloadsRestFactor keeps the passes to a small part of the time, since each lists every pod.
	workloadsRestFactor = 20
	// restPerObject bounds the rest by the cluster's size. A pass that an outage held up would else leave its findings for minutes.
	restPerObject = 4 * time.Millisecond
)

// workloads finds those whose next pod the rules in force would refuse. They are read for each pass, not watched, so they
// take no memory between.
type workloads struct{ *env }

func setUpWorkloads(manager ctrl.Manager, e *env) error {
	// A namespace that opens has no workloads yet.
	grantChanges := predicate.Funcs{CreateFunc: notCreated.CreateFunc, UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*corev1.Namespace), e.ObjectNew.(*corev1.Namespace)
		return grant.StateOf(&before.ObjectMeta) != v1alpha1.NamespaceClosed && (!maps.Equal(before.Annotations, after.Annotations) || !maps.Equal(before.Labels, after.Labels))
	}}
	return newController(manager, "workloads", 1).
		Watches(&corev1.Namespace{}, enqueueWhole(slowly), builder.WithPredicates(grantChanges)).
		Watches(&v1alpha1.Tenant{}, enqueueWhole(slowly), builder.WithPredicates(specChanged, notCreated)).
		WatchesRawSource(onView(&e.board, status.View.Revision, func(_ context.Context, q queue) { q.AddAfter(whole, slowly) })).
		Complete(resting(workloads{e}, func(took time.Duration) time.Duration {
			return restAfterWorkloads(took, e.board.countNamespaces()+e.pods.count())
		}))
}

func (r workloads) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	current := r.board.read()
	if current.Revision() == "" {
		return reconcile.Result{}, nil
	}
	refused, err := read.RefusedWorkloads(ctx, r.live, r.cached, current.Plan.Facts)
	if err != nil {
		return reconcile.Result{}, err
	}
	r.board.update(func(v *status.View) { v.RefusedWorkloads = &refused })
	if refused.Count > 0 {
		return reconcile.Result{RequeueAfter: previewInterval}, nil
	}
	return reconcile.Result{RequeueAfter: quietInterval}, nil
}

func restAfterWorkloads(took time.Duration, objects int) time.Duration {
	return min(workloadsRestFactor*took, time.Duration(objects)*restPerObject, quietInterval)
}
