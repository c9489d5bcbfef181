package controller

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	quotautil "k8s.io/apiserver/pkg/quota/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/cluster/apply"
	"bulkhead.dev/bulkhead/internal/controller/status"
	"bulkhead.dev/bulkhead/internal/plan/inventory"
	"bulkhead.dev/bulkhead/internal/plan/rulestatus"
	"bulkhead.dev/bulkhead/internal/plan/tenancy"
)

// tenants gives owners and members their cluster-wide rights, and keeps each Tenant's status.
type tenants struct {
	*env
	names namespaceNames
}

func setUpTenants(manager ctrl.Manager, e *env) error {
	r := tenants{e, newNamespaceNames(e)}
	return newController(manager, "tenants", 4).
		For(&v1alpha1.Tenant{}, specChanges).
		Watches(&corev1.Namespace{}, enqueueTenants(briefly/10)).
		Watches(&corev1.Namespace{}, enqueue(briefly/10, r.names.followers)).
		Watches(&rbacv1.RoleBinding{}, enqueue(briefly/10, e.tenantsAround)).
		Watches(&networkingv1.NetworkPolicy{}, enqueue(briefly, e.tenantsAround)).
		WatchesRawSource(e.pods.changes(e.addTenantsOfPod)).
		Watches(&corev1.Node{}, enqueue(slowly, e.tenantsOn), nodeChanges).
		WatchesRawSource(onView(&e.board, status.View.Revision, e.addAllTenants)).
		WatchesRawSource(onView(&e.board, status.View.Lockout, e.addAllTenants)).
		WatchesRawSource(onView(&e.board, func(v status.View) string { return v.HelperProblem }, e.addAllTenants)).
		WatchesRawSource(onView(&e.board, func(v status.View) string { return v.Warned.Revision }, e.addAllTenants)).
		WatchesRawSource(onDirectory(&e.board)).
		WatchesRawSource(onStore(e.store, addSourceTenant, v1alpha1.KindTenant)).
		Complete(resting(r, upTo(time.Second)))
}

func addSourceTenant(change apply.Event, q queue) {
	q.AddAfter(request(change.Source.Name), briefly)
}

// onDirectory queues the tenants of which the admission policies have learnt something.
func onDirectory(b *board) source.Source {
	return source.Func(func(_ context.Context, q queue) error {
		b.subscribe(func(before, after status.View) {
			if before.DirectoryRevision == after.DirectoryRevision {
				return
			}
			for name := range sets.KeySet(before.Directory).Union(sets.KeySet(after.Directory)) {
				old, was := before.Directory[name]
				if entry, is := after.Directory[name]; was != is || !reflect.DeepEqual(entry, old) {
					q.Add(request(name))
				}
			}
		})
		return nil
	})
}

// addTenantsOfPod queues those whose usage has changed.
func (e *env) addTenantsOfPod(ctx context.Context, q queue, change podChange) {
	if change.cameOrWent() || !quotautil.Equals(change.before.Requests, change.after.Requests) {
		for _, name := range e.tenantsIn(ctx, change.pod().Namespace) {
			q.AddAfter(request(name), slowly)
		}
	}
}

// tenantsOn names the tenants that have a pod on a node.
func (e *env) tenantsOn(ctx context.Context, node client.Object) []string {
	var names []string
	for _, pod := range e.pods.on(node.GetName()) {
		names = append(names, e.tenantsIn(ctx, pod.Namespace)...)
	}
	return names
}

// addAllTenants includes those that were deleted while the controller was down, and still have roles.
func (e *env) addAllTenants(ctx context.Context, q queue) {
	var all v1alpha1.TenantList
	logWatchError(ctx, e.cached.List(ctx, &all, shared))
	for i := range all.Items {
		addInBackground(q, 0, request(all.Items[i].Name))
	}
	for _, source := range slices.Concat(e.store.Sources(clusterRoleKind, v1alpha1.KindTenant), e.store.Sources(clusterRoleBindingKind, v1alpha1.KindTenant)) {
		addInBackground(q, 0, request(source.Name))
	}
}

func (r tenants) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	current := r.board.read()
	tenant, err := r.tenant(ctx, req.Name)
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case tenant == nil:
		r.board.forgetTenant(req.Name)
		r.names.forget(req.Name)
		return retryIfStale(r.removeEach(ctx, r.clusterAccess(req.Name)))
	case current.Plan == nil && len(tenant.Status.Conditions) == 0:
		return retryIfStale(describe(ctx, r.cached, tenant, func(tenant *v1alpha1.Tenant) {
			meta.SetStatusCondition(&tenant.Status.Conditions, rulestatus.Condition(v1alpha1.ConditionReady, false, tenant.Generation,
				"NoProfile", "no profile is enforced, so the tenant has no effect; run bulkhead profile use"))
		}))
	case current.Revision() == "", !current.Proven && len(r.clusterAccess(tenant.Name)) == 0:
		return reconcile.Result{}, nil // removing an owner does not wait for a proof, but the first binding does
	}

	snapshot := status.Tenant{Tenant: tenant, View: current}
	if err := r.gather(ctx, &snapshot); err != nil {
		return reconcile.Result{}, err
	}
	var accessErr error
	// Once enforcement has been off, owners get their binding back only after the policies.
	if current.Disproof == "" || r.store.Has(clusterRoleBindingKind, "", tenancy.ClusterAccessName(tenant.Name)) {
		access := snapshot.Access()
		accessErr = errors.Join(r.store.ApplyAll(ctx, access), r.removeEach(ctx, inventory.Leftovers(r.clusterAccess(tenant.Name), access)))
	}
	if stale(accessErr) {
		return retryIfStale(accessErr)
	}
	retry := r.names.declare(ctx, &snapshot)
	ready := snapshot.Ready(accessErr)
	described, err := snapshot.Describe(ctx)
	if err == nil {
		err = describe(ctx, r.cached, tenant, func(tenant *v1alpha1.Tenant) {
			described.Conditions = tenant.Status.Conditions
			tenant.Status = described
			meta.SetStatusCondition(&tenant.Status.Conditions, ready)
			snapshot.NoteQuota(&tenant.Status.Conditions)
		})
	}
	switch _, listed := current.Directory[tenant.Name]; {
	case err != nil || accessErr != nil:
		return retryIfStale(errors.Join(err, accessErr))
	case ready.Reason != rulestatus.ReasonInProgress:
		r.board.putTenant(tenant.Name)
	case !listed:
		return reconcile.Result{RequeueAfter: slowly}, nil // no event tells that the others have left it no room
	}
	return reconcile.Result{RequeueAfter: retry}, nil
}

func (r tenants) gather(ctx context.Context, t *status.Tenant) error {
	members, _, err := r.membersOf(ctx, t.Name, t.Tenant)
	t.Members = slices.DeleteFunc(members, func(n corev1.Namespace) bool { return n.Labels[v1alpha1.TenantLabel] != t.Name })
	t.Contents = map[string]status.Contents{}
	nodes := sets.New[string]()
	for i := range t.Members {
		name := t.Members[i].Name
		var bindings rbacv1.RoleBindingList
		var policies networkingv1.NetworkPolicyList
		var share corev1.ResourceQuota
		err = errors.Join(err, r.cached.List(ctx, &bindings, client.InNamespace(name), shared), r.cached.List(ctx, &policies, client.InNamespace(name), shared))
		if object := r.store.Get(quotaKind, name, tenancy.QuotaName(t.Name)); object != nil {
			err = errors.Join(err, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &share))
		}
		bound := r.store.Has(roleBindingKind, name, tenancy.OwnerBindingName(t.Name, tenancy.OwnerRole))
		t.Contents[name] = status.Contents{Bindings: bindings.Items, Policies: policies.Items, OwnersBound: bound, Hard: share.Status.Hard, Used: share.Status.Used}
		for _, pod := range r.pods.in(name) {
			t.Nodes.Pods = append(t.Nodes.Pods, pod)
			nodes.Insert(pod.Node)
		}
	}
	for name := range nodes {
		var node corev1.Node // one that is gone stays without a name, and so without pods
		err = errors.Join(err, client.IgnoreNotFound(r.cached.Get(ctx, client.ObjectKey{Name: name}, &node, shared)))
		t.Nodes.Nodes = append(t.Nodes.Nodes, node)
	}
	return errors.Join(err, r.names.lookUp(ctx, t))
}

// clusterAccess returns the bindings and the roles that a tenant's people have across the cluster.
func (r tenants) clusterAccess(tenant string) []*unstructured.Unstructured {
	source := tenancy.SourceOf(tenant)
	return slices.Concat(r.store.From(clusterRoleBindingKind, source), r.store.From(clusterRoleKind, source))
}
