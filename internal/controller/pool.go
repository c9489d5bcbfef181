package controller

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/progress"
	"bulkhead.dev/bulkhead/internal/tally"
	"bulkhead.dev/bulkhead/internal/tenancy"
)

// pools keeps each Pool's status.
type pools struct{ *env }

func setUpPools(manager ctrl.Manager, e *env) error {
	return newController(manager, "pools", 1).
		Watches(&v1alpha1.Pool{}, enqueueWhole(briefly), specChanges).
		Watches(&corev1.Node{}, enqueueWhole(briefly), nodeChanges).
		Complete(paced(pools{e}))
}

func (r pools) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	var all v1alpha1.PoolList
	var nodes corev1.NodeList
	if err := errors.Join(r.cached.List(ctx, &all), r.cached.List(ctx, &nodes, client.UnsafeDisableDeepCopy)); err != nil {
		return reconcile.Result{}, err
	}
	census := tenancy.NewPools(tenancy.Specs(all.Items)).Census(nodes.Items)
	var errs []error
	for i := range all.Items {
		pool := &all.Items[i]
		before := pool.DeepCopy()
		pool.Status.ObservedGeneration, pool.Status.Nodes, pool.Status.Overlaps = pool.Generation, census[pool.Name][pool.Name], v1alpha1.Findings{}
		for other, shared := range census[pool.Name] {
			if other != pool.Name {
				tally.Addf(&pool.Status.Overlaps, "%s has %d of its nodes", other, shared)
			}
		}
		reason := "HasNodes"
		if pool.Status.Nodes == 0 {
			reason = "NoNodes"
		}
		meta.SetStatusCondition(&pool.Status.Conditions, progress.Condition(v1alpha1.ConditionReady, pool.Status.Nodes > 0, pool.Generation,
			reason, fmt.Sprintf("nodes with the labels %s: %d", tenancy.Selector(pool.Spec), pool.Status.Nodes)))
		errs = append(errs, r.patchStatus(ctx, before, pool))
	}
	return retryIfStale(errors.Join(errs...))
}
