package controller

import (
	"context"
	"errors"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	plugins "bulkhead.dev/bulkhead/internal/capacity"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
	"bulkhead.dev/bulkhead/internal/capacity/enforce"
	"bulkhead.dev/bulkhead/internal/cluster/apply"
	"bulkhead.dev/bulkhead/internal/cluster/read"
	"bulkhead.dev/bulkhead/internal/controller/status"
	"bulkhead.dev/bulkhead/internal/object/workload"
	"bulkhead.dev/bulkhead/internal/plan/tenancy"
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
	unneeded               enforce.Unneeded

	// The plugins' records can be as many as the nodes, so they are read only every auditEvery, and not in each pass.
	records       plugins.Records
	recordsReadAt time.Time
}

func setUpCapacity(manager ctrl.Manager, e *env) error {
	// A cache selects events by one reason, and the manager's has another.
	failures, err := e.addCache(manager, cache.Options{DefaultFieldSelector: read.SandboxFailures, DefaultTransform: slimFailure})
	if err != nil {
		return err
	}
	enqueueNode := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, node client.Object) []reconcile.Request {
		return []reconcile.Request{nodeRequest(node.GetName())}
	})
	figureChanges := onChangeOf(func(node *corev1.Node) []any {
		return []any{node.Labels, node.Spec, node.Status.Capacity, node.Status.Allocatable}
	})
	return newController(manager, "capacity", 1).
		Watches(&corev1.Node{}, enqueueNode, figureChanges).
		Watches(&v1alpha1.Pool{}, enqueueWhole(briefly), specChanges).
		Watches(&v1alpha1.Pool{}, enqueueWhole(briefly), onChangeOf(tenancy.CountsPodIPs)).
		Watches(&appsv1.DaemonSet{}, enqueueWhole(briefly), onChangeOf(func(set *appsv1.DaemonSet) appsv1.DaemonSetSpec { return set.Spec })).
		Watches(&corev1.Node{}, enqueueWhole(slowly), figureChanges).
		WatchesRawSource(e.pods.changes(addTakerOfAddress)).
		WatchesRawSource(source.Kind[client.Object](failures, &corev1.Event{}, enqueueWhole(slowly))).
		WatchesRawSource(onView(&e.board, status.View.Revision, addWhole)).
		Complete(paced(&capacity{env: e, sandboxFailures: failures}))
}

// nodeRequest differs from the request for the whole cluster by its namespace.
func nodeRequest(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: "node", Name: name}}
}

func addTakerOfAddress(_ context.Context, q queue, change podChange) {
	if change.cameOrWent() {
		q.Add(nodeRequest(change.pod().Node))
	}
	if change.cameOrWent() || change.before.Waiting != change.after.Waiting {
		q.AddAfter(whole, slowly)
	}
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
	return retryOrRepeat(r.reconcileCluster(ctx))
}

// readSettings returns the cache's own objects, which must not be changed.
func (r *capacity) readSettings(ctx context.Context) (audit.Settings, error) {
	var (
		daemonSets appsv1.DaemonSetList
		pools      v1alpha1.PoolList
		failures   corev1.EventList
	)
	if err := errors.Join(r.share(ctx, &daemonSets, &pools), r.sandboxFailures.List(ctx, &failures, shared)); err != nil {
		return audit.Settings{}, err
	}
	if time.Since(r.recordsReadAt) >= auditEvery {
		records, err := read.Records(ctx, r.live)
		if err != nil && !apierrors.IsForbidden(err) { // without the right, the verdicts say what they assume
			return audit.Settings{}, err
		}
		r.records, r.recordsReadAt = records, time.Now()
	}
	configMaps, err := read.ConfigMaps(ctx, r.live, audit.WantedConfigMaps(daemonSets.Items))
	return audit.Settings{DaemonSets: daemonSets.Items, ConfigMaps: configMaps, Records: r.records, Pools: pools.Items, Events: failures.Items}, err
}

func (r *capacity) reconcileNode(ctx context.Context, name string) error {
	node := &corev1.Node{}
	if err := r.cached.Get(ctx, client.ObjectKey{Name: name}, node, shared); err != nil || r.auditor == nil {
		return client.IgnoreNotFound(err)
	}
	if _, advertises := enforce.Advertised(node); !advertises && len(r.advertising) == 0 && !enforce.HasTaint(node, v1alpha1.PodIPStartupTaint) {
		return nil // as on most clusters, for every pod that comes or goes
	}
	_, err := r.align(ctx, node, new(r.auditor.Node(node, r.pods.on(name))))
	return err
}

// align gives a node its figure and then its taints, and reports whether it advertises. A node that is leaving has its
// figure kept true until it is withdrawn.
func (r *capacity) align(ctx context.Context, node *corev1.Node, verdict *audit.Node) (bool, error) {
	last, advertises := enforce.Advertised(node)
	if !advertises && !r.advertising.HasAny(verdict.Pools...) {
		return false, r.setTaints(ctx, node)
	}
	figure, ready := enforce.Figure(node, verdict, time.Now())
	if ready && figure < last {
		// The cache may lack a pod that was bound a moment ago, and whose request the figure must still cover.
		var pods []*workload.Placed
		if err := read.EachPodOn(ctx, r.live, node.Name, func(pod *corev1.Pod) { pods = append(pods, workload.PlacedOf(pod)) }); err != nil {
			return true, err
		}
		figure, ready = enforce.Figure(node, new(r.auditor.Node(node, pods)), time.Now())
	}
	switch {
	case !ready:
		return advertises, nil
	case advertises && figure == last:
		return true, r.setTaints(ctx, node)
	}
	// The change brings the node back here, for its taints.
	err := apply.Advertise(ctx, r.live, node.Name, v1alpha1.ResourcePodIP, resource.NewQuantity(int64(figure), resource.DecimalSI))
	return advertises || err == nil, err
}

// setTaints lifts the startup taint, and sets or lifts the one for exhaustion.
func (r *capacity) setTaints(ctx context.Context, node *corev1.Node) error {
	after := *node
	after.Spec.Taints = enforce.Taints(node.Spec.Taints, r.exhausted.Has(node.Name))
	return apply.Change(ctx, r.live, node, &after)
}
