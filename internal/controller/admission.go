package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/managed"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/policy"
	"bulkhead.dev/bulkhead/internal/record"
	"bulkhead.dev/bulkhead/internal/store"
	"bulkhead.dev/bulkhead/internal/webhook"
)

var selectorSource = managed.Source{Kind: v1alpha1.KindSecurityProfileSelector, Name: v1alpha1.SelectorName}

// admission keeps the admission policies applied, and proves them. The first time, their order matters: the guard on
// grants, the stamp on new namespaces, every grant overwritten, and only then the policies that go by grants.
type admission struct{ *env }

func setUpAdmission(manager ctrl.Manager, e *env) error {
	return newController(manager, "admission", 1).
		Watches(&v1alpha1.Tenant{}, enqueueWhole(0), specChanges).
		WatchesRawSource(onView(e.board, func(v view) string { return v.planRevision() + string(v.mutation) }, addWhole)).
		WatchesRawSource(onStore(e.store, func(_ store.Event, q queue) { q.AddAfter(whole, briefly) }, selectorSource.Kind)).
		Complete(admission{e})
}

func (r admission) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	current := r.board.read()
	if current.plan == nil {
		return reconcile.Result{}, nil
	}
	done, err := r.enforce(ctx, current.plan, current.mutation)
	if stale(err) {
		return retryIfStale(err)
	}
	r.board.update(func(v *view) {
		if v.admissionProblem = ""; err != nil {
			v.admissionProblem = err.Error()
		}
	})
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case !done:
		return reconcile.Result{RequeueAfter: 2 * briefly}, nil
	case r.store.Get(webhookKind, "", webhook.Name) != nil:
		return reconcile.Result{RequeueAfter: r.webhook.RefreshInterval()}, nil
	default:
		return reconcile.Result{RequeueAfter: time.Minute}, nil // a proof goes stale
	}
}

func (r admission) enforce(ctx context.Context, target *plan.Cluster, mutation v1alpha1.Mutation) (done bool, err error) {
	var tenants v1alpha1.TenantList
	if err := r.cached.List(ctx, &tenants, client.UnsafeDisableDeepCopy); err != nil {
		return false, err
	}
	stored, err := r.record.Read(ctx)
	if err != nil {
		return false, err
	}
	namespaces := target.NamespacePolicies(tenants.Items)
	// The webhook brings the pods' defaults along with the stamp. Until a namespace has a grant, they do nothing.
	hook, err := r.webhookObjects(ctx, mutation, namespaces)
	if err != nil {
		return false, err
	}
	guard, stamp := marked(namespaces.Guard().Objects()), slices.Concat(mutatingObjects(mutation, namespaces.Stamp()), hook)
	rules := slices.Concat(marked(target.Limits(tenants.Items, namespaces.Tenants).Objects()), mutatingObjects(mutation, policy.Defaults()...))
	for _, p := range policy.Rules() {
		rules = append(rules, marked(p.Objects())...)
	}

	if err := r.store.ApplyAll(ctx, guard); err != nil {
		return false, err
	}
	if !stored.Enforcing {
		if err := r.proveNamespacePolicies(ctx, namespaces.GuardProof()); err != nil {
			return false, err
		}
	}
	if err := r.store.ApplyAll(ctx, stamp); err != nil {
		return false, err
	}
	if err := r.proveNamespacePolicies(ctx, namespaces.GuardProof(), namespaces.StampProof()); err != nil {
		return false, err
	}
	r.board.update(func(v *view) {
		v.stage, v.directory, v.directoryRevision = max(v.stage, guarded), namespaces.Tenants, namespaces.Revision()
	})

	if !stored.Enforcing {
		if all, err := r.allGranted(ctx); !all {
			return false, err
		}
		if _, err := r.record.Update(ctx, func(stored *record.Record) { stored.Enforcing = true }); err != nil {
			return false, err
		}
	}
	if err := r.store.ApplyAll(ctx, rules); err != nil {
		return false, err
	}
	if err := r.provePodPolicies(ctx); err != nil {
		return false, err
	}
	r.board.update(func(v *view) { v.stage, v.admittedRevision = proven, target.Revision })

	for _, leftover := range managed.Leftovers(r.store.In("", selectorSource.Kind), slices.Concat(guard, stamp, rules)) {
		if managed.SourceOf(leftover) == selectorSource {
			if err := r.store.Remove(ctx, leftover); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// allGranted reads past the cache: a namespace that it has not seen yet might have no grant, or a forged one.
func (r admission) allGranted(ctx context.Context) (bool, error) {
	var namespaces corev1.NamespaceList
	if err := r.live.List(ctx, &namespaces); err != nil {
		return false, err
	}
	for i := range namespaces.Items {
		namespace := &namespaces.Items[i].ObjectMeta
		if entry := r.ledger.get(namespace.Name, namespace.UID); plan.Governs(namespace) && !entry.granted {
			if entry.Failure != "" {
				return false, fmt.Errorf("the rules for pods wait until namespace %s has its grant: %s", namespace.Name, entry.Failure)
			}
			return false, nil
		}
	}
	return true, nil
}

func marked(objects []runtime.Object) []*unstructured.Unstructured {
	result := make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		result[i] = managed.From(object, selectorSource)
	}
	return result
}
