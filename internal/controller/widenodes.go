package controller

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/tenancy"
)

// wideNodes has the nodes of wide pools advertise ResourceWidePod while any tenant's quota counts it. They offer one for
// each pod that they can hold, so the resource only ever limits through a quota.
type wideNodes struct{ *env }

func setUpWideNodes(manager ctrl.Manager, e *env) error {
	return newController(manager, "widenodes", 1).
		Watches(&v1alpha1.Tenant{}, enqueueWhole(briefly), onChangeOf(func(tenant *v1alpha1.Tenant) bool { return tenancy.CountsWidePods(*tenant) })).
		Watches(&corev1.Node{}, enqueueWhole(briefly), nodeChanges).
		Watches(&corev1.Node{}, enqueueWhole(briefly), onChangeOf(func(node *corev1.Node) corev1.ResourceList { return node.Status.Capacity })).
		WatchesRawSource(onView(e.board, view.planRevision, addWhole)).
		Complete(paced(wideNodes{e}))
}

func (r wideNodes) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	current := r.board.read().plan
	if current == nil {
		return reconcile.Result{}, nil
	}
	var tenants v1alpha1.TenantList
	var nodes corev1.NodeList
	if err := errors.Join(r.cached.List(ctx, &tenants, client.UnsafeDisableDeepCopy), r.cached.List(ctx, &nodes, client.UnsafeDisableDeepCopy)); err != nil {
		return reconcile.Result{}, err
	}
	pools, counted := tenancy.NewPools(current.Pools), slices.ContainsFunc(tenants.Items, tenancy.CountsWidePods)
	var errs []error
	for i := range nodes.Items {
		node := &nodes.Items[i]
		offered, offers := node.Status.Capacity[v1alpha1.ResourceWidePod]
		switch wanted := counted && pools.InWidePool(node); {
		case wanted && (!offers || offered.Cmp(*node.Status.Capacity.Pods()) != 0):
			errs = append(errs, advertise(ctx, r.live, node.Name, v1alpha1.ResourceWidePod, node.Status.Capacity.Pods()))
		case !wanted && offers:
			errs = append(errs, advertise(ctx, r.live, node.Name, v1alpha1.ResourceWidePod, nil))
		}
	}
	return reconcile.Result{}, errors.Join(errs...)
}
