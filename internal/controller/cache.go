package controller

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/admission/grant"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
	"bulkhead.dev/bulkhead/internal/cluster/read"
	"bulkhead.dev/bulkhead/internal/controller/status"
	"bulkhead.dev/bulkhead/internal/object/workload"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/plan/inventory"
)

// addCache adds one beside the manager's own, for objects that are selected in another way.
func (e *env) addCache(manager ctrl.Manager, options cache.Options) (cache.Cache, error) {
	options.HTTPClient, options.Scheme, options.Mapper = manager.GetHTTPClient(), manager.GetScheme(), manager.GetRESTMapper()
	if options.NewInformer == nil {
		options.NewInformer = e.health.newInformer
	}
	added, err := cache.New(manager.GetConfig(), options)
	if err != nil {
		return nil, err
	}
	return added, manager.Add(added)
}

func (e *env) cacheOptions() cache.Options {
	others := cache.ByObject{Label: inventory.Lacking(v1alpha1.SourceKindLabel)} // the store has ours
	apiServer := cache.ByObject{Field: fields.SelectorFromSet(fields.Set{"metadata.namespace": read.APIServerKey.Namespace, metav1.ObjectNameField: read.APIServerKey.Name})}
	return cache.Options{
		DefaultTransform: slim, NewInformer: e.health.newInformer,
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Node{}:                {UnsafeDisableDeepCopy: new(true)}, // always shared
			&rbacv1.RoleBinding{}:         others,
			&corev1.LimitRange{}:          others,
			&networkingv1.NetworkPolicy{}: others,
			&corev1.Service{}:             apiServer,
			&discoveryv1.EndpointSlice{}:  apiServer,
		},
	}
}

// slim keeps of the large and numerous kinds only the fields that are read.
func slim(item any) (any, error) {
	switch object := item.(type) {
	case *appsv1.DaemonSet:
		set := audit.SlimDaemonSet(object)
		set.UID, set.ResourceVersion = object.UID, object.ResourceVersion
		return set, nil
	case *corev1.Node:
		node := &corev1.Node{Spec: corev1.NodeSpec{Taints: object.Spec.Taints, PodCIDRs: object.Spec.PodCIDRs}}
		node.Name, node.UID, node.ResourceVersion = object.Name, object.UID, object.ResourceVersion
		node.Labels, node.CreationTimestamp = interned(object.Labels), object.CreationTimestamp
		node.Annotations = audit.SlimAnnotations(object.Annotations)
		node.Status = corev1.NodeStatus{
			Capacity: sharedAmounts(object.Status.Capacity), Allocatable: sharedAmounts(object.Status.Allocatable), RuntimeHandlers: object.Status.RuntimeHandlers,
			NodeInfo: corev1.NodeSystemInfo{ContainerRuntimeVersion: object.Status.NodeInfo.ContainerRuntimeVersion},
		}
		return node, nil
	case *v1alpha1.NodeReport:
		object.ManagedFields, object.Spec.Published = nil, nil
		if measured := object.Spec.UserNamespaces; measured != nil {
			measured.Pods = slices.Clone(measured.Pods) // decoding leaves spare room
			for i := range measured.Pods {
				pod := &measured.Pods[i] // it is looked up by its UID
				pod.Namespace, pod.Name, pod.Verdict = "", "", unique.Make(pod.Verdict).Value()
			}
		}
	case *corev1.Namespace:
		object.Labels, object.Annotations = interned(object.Labels), interned(object.Annotations)
		if !grant.ReplacesOwnLabels(&object.ObjectMeta) { // else they tell whether it is yet to be disowned
			object.ManagedFields = nil
		}
	case *networkingv1.NetworkPolicy:
		object.Annotations, object.ManagedFields = nil, nil
	case *metav1.PartialObjectMetadata:
		object.Annotations, object.ManagedFields = nil, nil
	case client.Object:
		object.SetManagedFields(nil)
	}
	return item, nil
}

// shared reads the cache's own objects, which must not be changed.
var shared = client.UnsafeDisableDeepCopy

// share fills lists with such objects.
func (e *env) share(ctx context.Context, lists ...client.ObjectList) (err error) {
	for _, list := range lists {
		err = errors.Join(err, e.cached.List(ctx, list, shared))
	}
	return err
}

// The names of the cache's indexes.
const byTenant, byPickedName = "tenant", "picked-namespace"

// tenantsOf names the tenant in a namespace's label and the one in its grant, which differ while it moves.
func tenantsOf(namespace client.Object) []string {
	if slices.Contains(v1alpha1.AlwaysExempt(), namespace.GetName()) {
		return nil
	}
	tenants := slices.Compact([]string{namespace.GetLabels()[v1alpha1.TenantLabel], namespace.GetAnnotations()[grant.TenantKey]})
	return slices.DeleteFunc(tenants, func(tenant string) bool { return tenant == "" })
}

// namespacesOf returns a tenant's namespaces by name, and those that are still leaving it. They must not be changed.
func (e *env) namespacesOf(ctx context.Context, tenant string) ([]corev1.Namespace, error) {
	var list corev1.NamespaceList
	err := e.cached.List(ctx, &list, client.MatchingFields{byTenant: tenant}, shared)
	slices.SortFunc(list.Items, func(a, b corev1.Namespace) int { return strings.Compare(a.Name, b.Name) })
	return list.Items, err
}

// tenant returns nil if there is no such tenant.
func (e *env) tenant(ctx context.Context, name string) (*v1alpha1.Tenant, error) {
	tenant := &v1alpha1.Tenant{}
	if err := e.cached.Get(ctx, client.ObjectKey{Name: name}, tenant); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return tenant, nil
}

func pickedNames(policy client.Object) []string {
	return plan.PickedByName(policy.(*networkingv1.NetworkPolicy))
}

// readNodes shares its objects with the cache.
func (e *env) readNodes(ctx context.Context, into *status.Nodes) error {
	var nodes corev1.NodeList
	var reports v1alpha1.NodeReportList
	err := e.share(ctx, &nodes, &reports)
	*into = status.Nodes{Nodes: nodes.Items, Pods: e.pods.all(), Reports: reports.Items, Now: time.Now()}
	return err
}

// configuration reads what admins have written, from the caches.
func (e *env) configuration(ctx context.Context) (*plan.Configuration, error) {
	return read.ConfigurationAround(ctx, e.cached, func() ([]*workload.Placed, error) { return e.pods.in(metav1.NamespaceSystem), nil })
}
