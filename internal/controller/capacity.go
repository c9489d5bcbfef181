package controller

import (
	"context"
	"errors"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
	"bulkhead.dev/bulkhead/internal/scheme"
	"bulkhead.dev/bulkhead/internal/survey"
	"bulkhead.dev/bulkhead/internal/tenancy"
)

// The plugins' ConfigMaps and the autoscalers' objects are not watched. They are read this often, and more often while
// a pool has opted in.
const (
	auditEvery     = 30 * time.Second
	preflightEvery = 10 * time.Second
)

// capacity audits the nodes, and advertises the addresses of those whose pools count them.
//
// A pass over the whole cluster decides. A pass over one node only brings it in line with those decisions, but does so at
// once, since the scheduler goes by the node's figure. With one worker, the two never race.
type capacity struct {
	*env
	sandboxFailures cache.Cache

	// What the last whole pass concluded: the pools that advertise, and the nodes to taint. Before it, auditor is nil.
	auditor                *audit.Auditor
	advertising, exhausted sets.Set[string]
	// unneededSince is when admission was first seen to have stopped requesting addresses on each node that is leaving.
	unneededSince map[string]time.Time
}

const byNode = "node"

// nodeRequest tells a node from the whole cluster by its namespace.
func nodeRequest(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: byNode, Name: name}}
}

func setUpCapacity(manager ctrl.Manager, e *env) error {
	// A cache selects events by one reason, and the manager's has another.
	failures, err := cache.New(manager.GetConfig(), cache.Options{
		HTTPClient: manager.GetHTTPClient(), Scheme: scheme.Scheme, Mapper: manager.GetRESTMapper(),
		DefaultFieldSelector: survey.SandboxFailures, DefaultTransform: slimFailure,
	})
	if err != nil {
		return err
	}
	nodeOf := func(object client.Object) []string {
		if pod, isPod := object.(*corev1.Pod); isPod {
			return []string{pod.Spec.NodeName}
		}
		return []string{object.GetName()}
	}
	enqueueNode := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		return []reconcile.Request{nodeRequest(nodeOf(object)[0])}
	})
	figureChanges := onChangeOf(func(node *corev1.Node) []any {
		return []any{node.Labels, node.Spec, node.Status.Capacity, node.Status.Allocatable}
	})
	return errors.Join(
		manager.Add(failures),
		manager.GetFieldIndexer().IndexField(e.lifetime, &corev1.Pod{}, byNode, nodeOf),
		newController(manager, "capacity", 1).
			Watches(&corev1.Node{}, enqueueNode, figureChanges).
			Watches(&corev1.Pod{}, enqueueNode, cameOrWent).
			Watches(&v1alpha1.Pool{}, enqueueWhole(briefly), specChanges).
			Watches(&v1alpha1.Pool{}, enqueueWhole(briefly), onChangeOf(tenancy.CountsPodIPs)).
			Watches(&appsv1.DaemonSet{}, enqueueWhole(briefly), onChangeOf(func(set *appsv1.DaemonSet) appsv1.DaemonSetSpec { return set.Spec })).
			Watches(&corev1.Node{}, enqueueWhole(slowly), figureChanges).
			Watches(&corev1.Pod{}, enqueueWhole(slowly), onChangeOf(func(pod *corev1.Pod) corev1.PodPhase { return pod.Status.Phase })).
			WatchesRawSource(source.Kind[client.Object](failures, &corev1.Event{}, enqueueWhole(slowly))).
			WatchesRawSource(onView(e.board, view.revision, addWhole)).
			Complete(paced(&capacity{env: e, sandboxFailures: failures})),
	)
}

func slimFailure(item any) (any, error) {
	event, isEvent := item.(*corev1.Event)
	if !isEvent {
		return item, nil
	}
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: event.Namespace, Name: event.Name, ResourceVersion: event.ResourceVersion},
		InvolvedObject: event.InvolvedObject, Reason: event.Reason, Message: strings.Clone(audit.Cause(event.Message)),
	}, nil
}

func (r *capacity) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if req != whole {
		return retryIfStale(r.reconcileNode(ctx, req.Name))
	}
	again, err := r.reconcileCluster(ctx)
	if err != nil {
		return retryIfStale(err)
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

// readSettings returns the cache's own objects, which must not be changed.
func (r *capacity) readSettings(ctx context.Context) (audit.Settings, error) {
	var (
		daemonSets appsv1.DaemonSetList
		pools      v1alpha1.PoolList
		failures   corev1.EventList
	)
	err := errors.Join(
		r.cached.List(ctx, &daemonSets, client.UnsafeDisableDeepCopy), r.cached.List(ctx, &pools, client.UnsafeDisableDeepCopy),
		r.sandboxFailures.List(ctx, &failures, client.UnsafeDisableDeepCopy),
	)
	if err != nil {
		return audit.Settings{}, err
	}
	configMaps, err := survey.ReadConfigMaps(ctx, r.live, audit.WantedConfigMaps(daemonSets.Items))
	return audit.Settings{DaemonSets: daemonSets.Items, ConfigMaps: configMaps, Pools: pools.Items, Events: failures.Items}, err
}

// judge gives the verdict on a node, by the pods in the cache.
func (r *capacity) judge(ctx context.Context, auditor *audit.Auditor, node *corev1.Node) (audit.Node, error) {
	var list corev1.PodList
	err := r.cached.List(ctx, &list, client.MatchingFields{byNode: node.Name}, client.UnsafeDisableDeepCopy)
	pods := make([]audit.Pod, len(list.Items))
	for i := range list.Items {
		pods[i] = audit.PodOf(&list.Items[i])
	}
	return auditor.Node(node, pods), err
}
