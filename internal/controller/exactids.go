package controller

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/isolation"
	"bulkhead.dev/bulkhead/internal/tenancy"
)

// exactIDs has each node with an ID proxy advertise ResourceIDs. It goes node by node and promptly, since the
// scheduler takes a pod's IDs for free, and for one piece with the rest, as soon as the pod is gone.
type exactIDs struct{ *env }

// successorTime lets the scheduler bind a pod that waited for the IDs of one that is gone. Lowering the node's amount
// meanwhile would have kubelet fail that pod.
const successorTime = 5 * briefly

func setUpExactIDs(manager ctrl.Manager, e *env) error {
	nodeOfPod := func(_ context.Context, object client.Object) []string {
		if pod, ok := object.(*corev1.Pod); ok && !pod.Spec.Overhead.Name(v1alpha1.ResourceIDs, "").IsZero() {
			return []string{pod.Spec.NodeName}
		}
		return nil
	}
	addNodes := func(ctx context.Context, q queue) {
		var nodes corev1.NodeList
		logWatchError(ctx, e.cached.List(ctx, &nodes, client.UnsafeDisableDeepCopy))
		for i := range nodes.Items {
			q.Add(request(nodes.Items[i].Name))
		}
	}
	return newController(manager, "exactids", 1).
		For(&corev1.Node{}).
		Watches(&v1alpha1.NodeReport{}, &handler.EnqueueRequestForObject{}).
		Watches(&corev1.Pod{}, handler.Funcs{CreateFunc: enqueue(0, nodeOfPod).Create, DeleteFunc: enqueue(successorTime, nodeOfPod).Delete}).
		WatchesRawSource(onView(e.board, view.planRevision, addNodes)).
		Complete(exactIDs{e})
}

func (r exactIDs) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	current, shared := r.board.read().plan, client.UnsafeDisableDeepCopy
	var node corev1.Node
	var report v1alpha1.NodeReport
	var pods corev1.PodList
	if err := r.cached.Get(ctx, req.NamespacedName, &node, shared); err != nil || current == nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	err := errors.Join(client.IgnoreNotFound(r.cached.Get(ctx, req.NamespacedName, &report, shared)),
		r.cached.List(ctx, &pods, client.MatchingFields{byNode: req.Name}, shared))
	if err != nil {
		return reconcile.Result{}, err
	}
	measured := &measurements{Cluster: isolation.NewCluster([]corev1.Node{node}, pods.Items, []v1alpha1.NodeReport{report}, time.Now())}
	for _, offer := range measured.ExactOffers(func(node *corev1.Node) bool { return tenancy.NewPools(current.Pools).InExactPool(node) }) {
		err = advertise(ctx, r.live, req.Name, v1alpha1.ResourceIDs, offer.Amount)
	}
	return measured.untilExpiry(err)
}
