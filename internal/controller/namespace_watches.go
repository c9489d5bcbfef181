package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/keymutex"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/grant"
	"bulkhead.dev/bulkhead/internal/store"
)

const namespaceWorkers = 8

func setUpNamespaces(manager ctrl.Manager, e *env) error {
	r := namespaces{e, keymutex.NewHashed(4 * namespaceWorkers)}
	return newController(manager, "namespaces", namespaceWorkers).
		For(&corev1.Namespace{}).
		Watches(&corev1.Namespace{}, handler.Funcs{
			DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { r.offerPlace(ctx, e.Object, q) },
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
				if e.ObjectOld.GetLabels()[v1alpha1.TenantLabel] != e.ObjectNew.GetLabels()[v1alpha1.TenantLabel] {
					r.offerPlace(ctx, e.ObjectOld, q)
				}
			},
		}).
		Watches(&v1alpha1.Tenant{}, enqueue(0, r.namesInTenant), specChanges).
		WatchesRawSource(onView(e.board, view.revision, r.addAll)).
		WatchesRawSource(onStore(e.store, addHolder, v1alpha1.KindNamespaceTemplate, v1alpha1.KindTenant)).
		Complete(r)
}

// offerPlace wakes the closed namespaces of a tenant that one has left.
func (r namespaces) offerPlace(ctx context.Context, left client.Object, q queue) {
	siblings, err := r.namespacesOf(ctx, left.GetLabels()[v1alpha1.TenantLabel])
	logWatchError(ctx, err)
	for i := range siblings {
		if grant.StateOf(&siblings[i].ObjectMeta) == v1alpha1.NamespaceClosed {
			q.Add(request(siblings[i].Name))
		}
	}
}

func (r namespaces) namesInTenant(ctx context.Context, tenant client.Object) []string {
	members, err := r.namespacesOf(ctx, tenant.GetName())
	logWatchError(ctx, err)
	names := make([]string, len(members))
	for i := range members {
		names[i] = members[i].Name
	}
	return names
}

func (r namespaces) addAll(ctx context.Context, q queue) {
	var all corev1.NamespaceList
	logWatchError(ctx, r.cached.List(ctx, &all, client.UnsafeDisableDeepCopy))
	for i := range all.Items {
		addInBackground(q, 0, request(all.Items[i].Name))
	}
}

// addHolder queues the namespace of a changed object. Most creations are our own, and looking at once would find the
// others of the batch missing from the cache. A new quota is what a closed namespace waits for.
func addHolder(change store.Event, q queue) {
	switch holder := request(change.Namespace); {
	case holder.Name == "":
	case change.Created && change.Kind != quotaKind:
		addInBackground(q, slowly, holder)
	default:
		q.Add(holder)
	}
}

// logWatchError is for event handlers, which cannot retry. A cache that has synced fails only at shutdown.
func logWatchError(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot tell what an event affects")
	}
}
