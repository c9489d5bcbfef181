package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/cache"
	quotautil "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/grant"
	"bulkhead.dev/bulkhead/internal/managed"
	"bulkhead.dev/bulkhead/internal/store"
	"bulkhead.dev/bulkhead/internal/tenancy"
)

const (
	// quietTime is how long a quota must stand unchanged before it is resized. See resize.
	quietTime = time.Second
	// recoveryTime is how long after an outage the quota controller may still be waiting to watch again.
	recoveryTime = 45 * time.Second
	// demandTime is how long a create that a share refused counts as demand.
	demandTime = 2 * time.Minute
	// firstShareWait is how long a new namespace stays closed for others to make room for its share.
	firstShareWait = 5 * time.Second
	smallTenant    = 8
)

// shares divides each tenant's quota among its namespaces.
type shares struct {
	*env
	events events.EventRecorder
	// firstSeen has the time at which each version of a quota was first read.
	firstSeen *cache.Expiring
}

func setUpShares(manager ctrl.Manager, e *env) error {
	return newController(manager, "shares", 4).
		For(&v1alpha1.Tenant{}, specChanges).
		Watches(&corev1.Namespace{}, enqueueTenants(0)).
		Watches(&corev1.Event{}, enqueue(briefly, e.tenantsAround)).
		WatchesRawSource(onView(e.board, func(v view) bool { return v.revision() != "" }, e.addAllTenants)).
		WatchesRawSource(onStore(e.store, func(change store.Event, q queue) {
			if change.Kind == quotaKind {
				addSourceTenant(change, q)
			}
		}, v1alpha1.KindTenant)).
		Complete(shares{e, manager.GetEventRecorder(managed.FieldManager), cache.NewExpiring()})
}

func (r shares) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if r.board.read().revision() == "" {
		return reconcile.Result{}, nil
	}
	tenant, err := r.tenant(ctx, req.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	members, err := r.namespacesOf(ctx, req.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	// A deleted tenant's shares stay as they are.
	if err := r.removeUnused(ctx, req.Name, members, tenant != nil && tenant.Spec.Quota == nil); err != nil || tenant == nil || tenant.Spec.Quota == nil {
		return retryIfStale(err)
	}

	holders, err := r.holders(ctx, tenant.Name, members)
	if err != nil {
		return reconcile.Result{}, err
	}
	next := tenancy.Distribute(tenant.Spec.Quota.Hard, holders)
	moving := false
	for i, holder := range holders {
		if quota := holder.Quota; quota != nil {
			moving = moving || !quotautil.Equals(quota.Spec.Hard, next[i]) || !quotautil.Equals(quota.Status.Hard, next[i])
		}
	}
	var errs []error
	for i, holder := range holders {
		switch {
		case holder.Quota != nil:
			errs = append(errs, r.resize(ctx, tenant.Name, holder.Quota, next[i]))
		case !holder.Closed:
			// It may be using any amount already, so it gets nothing until that has been counted.
			errs = append(errs, r.store.Apply(ctx, tenancy.QuotaObject(tenant.Name, holder.Namespace, quotautil.Subtract(next[i], next[i]))))
		case !moving || time.Since(holder.Created) > firstShareWait:
			errs = append(errs, r.store.Apply(ctx, tenancy.QuotaObject(tenant.Name, holder.Namespace, next[i])))
		}
	}
	switch err := errors.Join(errs...); {
	case err != nil:
		return retryIfStale(err)
	case moving:
		return reconcile.Result{RequeueAfter: quietTime / 4}, nil
	case slices.ContainsFunc(holders, func(h tenancy.Holder) bool { return len(h.Wanted) > 0 }):
		return reconcile.Result{RequeueAfter: demandTime}, nil
	}
	return reconcile.Result{}, nil
}

// removeUnused deletes the shares of namespaces that have left the tenant, or all of them.
func (r shares) removeUnused(ctx context.Context, tenant string, members []corev1.Namespace, all bool) error {
	quotas := r.store.From(quotaKind, tenancy.SourceOf(tenant))
	if all {
		return r.removeEach(ctx, quotas)
	}
	var unused []*unstructured.Unstructured
	for _, quota := range quotas {
		if slices.ContainsFunc(members, func(n corev1.Namespace) bool { return n.Name == quota.GetNamespace() }) {
			continue
		}
		// After an outage, the cache of namespaces can be behind that of quotas.
		var holder corev1.Namespace
		if err := r.live.Get(ctx, client.ObjectKey{Name: quota.GetNamespace()}, &holder); client.IgnoreNotFound(err) != nil {
			return err
		}
		if !slices.Contains(tenantsOf(&holder), tenant) {
			unused = append(unused, quota)
		}
	}
	return r.removeEach(ctx, unused)
}

// holders reads the quotas past the cache, since raising a share on a stale view could pass the limit.
func (r shares) holders(ctx context.Context, tenant string, members []corev1.Namespace) ([]tenancy.Holder, error) {
	byNamespace, err := r.readShares(ctx, tenant, members)
	if err != nil {
		return nil, err
	}
	var holders []tenancy.Holder
	for i := range members {
		namespace := &members[i]
		holder := tenancy.Holder{Namespace: namespace.Name, Created: namespace.CreationTimestamp.Time, Quota: byNamespace[namespace.Name]}
		holder.Closed = grant.StateOf(&namespace.ObjectMeta) == v1alpha1.NamespaceClosed
		leaving := namespace.DeletionTimestamp != nil || namespace.Labels[v1alpha1.TenantLabel] != tenant
		if leaving && holder.Quota == nil {
			continue
		}
		// A namespace that has had its share for a while and is still closed is closed for another reason.
		holder.Idle = leaving || (holder.Closed && holder.Quota != nil && time.Since(holder.Quota.CreationTimestamp.Time) > firstShareWait)
		if holder.Wanted, err = r.demand(ctx, tenant, namespace); err != nil {
			return nil, err
		}
		holders = append(holders, holder)
	}
	return holders, nil
}

// readShares asks namespace by namespace for a small tenant, since a list has the API server go through every quota.
func (r shares) readShares(ctx context.Context, tenant string, members []corev1.Namespace) (map[string]*corev1.ResourceQuota, error) {
	scopes := []string{metav1.NamespaceAll}
	if len(members) <= smallTenant {
		scopes = nil
		for i := range members {
			scopes = append(scopes, members[i].Name)
		}
	}
	byNamespace := map[string]*corev1.ResourceQuota{}
	for _, scope := range scopes {
		var quotas corev1.ResourceQuotaList
		if err := r.live.List(ctx, &quotas, client.InNamespace(scope), client.MatchingFields{"metadata.name": tenancy.QuotaName(tenant)}); err != nil {
			return nil, err
		}
		for i := range quotas.Items {
			byNamespace[quotas.Items[i].Namespace] = &quotas.Items[i]
		}
	}
	return byNamespace, nil
}

// demand is what a namespace's owners ask for, or what its controllers were lately refused, whichever is more.
func (r shares) demand(ctx context.Context, tenant string, namespace *corev1.Namespace) (corev1.ResourceList, error) {
	wanted, err := tenancy.ParseResources(namespace.Annotations[v1alpha1.QuotaRequestAnnotation])
	if err != nil {
		r.events.Eventf(namespace, nil, corev1.EventTypeWarning, "InvalidQuotaRequest", "Share", "%s: %v", v1alpha1.QuotaRequestAnnotation, err)
	}
	var failures corev1.EventList
	if err := r.cached.List(ctx, &failures, client.InNamespace(namespace.Name), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range failures.Items {
		if failure := &failures.Items[i]; time.Since(failure.LastTimestamp.Time) < demandTime {
			wanted = quotautil.Max(wanted, tenancy.Shortfall(tenant, failure.Message))
		}
	}
	return wanted, nil
}

// resize changes a share without letting Kubernetes lose count.
//
// A new limit makes the quota controller count again from its cache, which lacks the objects admitted a moment ago. So
// a quota must first stand still, and is then closed until that count is done. A create in between has to be retried.
// After an outage that cache can lack far more, so shares then stand still for longer.
func (r shares) resize(ctx context.Context, tenant string, quota *corev1.ResourceQuota, hard corev1.ResourceList) error {
	version := string(quota.UID) + "/" + quota.ResourceVersion
	seen, _ := r.firstSeen.Get(version)
	since, ok := seen.(time.Time)
	if !ok {
		since = time.Now()
		r.firstSeen.Set(version, since, time.Hour)
	}
	quiet := time.Since(since) >= quietTime && r.health.steadyFor(recoveryTime, time.Now())

	switch {
	case !quotautil.Equals(quota.Spec.Hard, hard):
		if !quiet {
			return nil
		}
		if len(quota.Status.Hard) > 0 {
			quota.Status.Hard = quotautil.Mask(quota.Status.Used, quotautil.ResourceNames(quota.Status.Hard))
			if err := r.live.Status().Update(ctx, quota); err != nil {
				return err
			}
		}
	case quiet && len(quota.Status.Used) > 0 && !quotautil.Equals(quota.Status.Hard, hard):
		quota.Status.Hard = hard // an earlier resize was cut short
		return r.live.Status().Update(ctx, quota)
	}
	return r.store.Apply(ctx, tenancy.QuotaObject(tenant, quota.Namespace, hard))
}
