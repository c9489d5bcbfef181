package controller

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
	"bulkhead.dev/bulkhead/internal/capacity/enforce"
	"bulkhead.dev/bulkhead/internal/survey"
)

func (r *capacity) reconcileNode(ctx context.Context, name string) error {
	node := &corev1.Node{}
	if err := r.cached.Get(ctx, client.ObjectKey{Name: name}, node, client.UnsafeDisableDeepCopy); err != nil || r.auditor == nil {
		return client.IgnoreNotFound(err)
	}
	if _, advertises := enforce.Advertised(node); !advertises && len(r.advertising) == 0 && !enforce.HasTaint(node, v1alpha1.PodIPStartupTaint) {
		return nil // as on most clusters, for every pod that comes or goes
	}
	verdict, err := r.judge(ctx, r.auditor, node)
	if err == nil {
		_, err = r.align(ctx, node, &verdict)
	}
	return err
}

// align gives a node its figure and then its taints, and reports whether it advertises. A node that is leaving has its
// figure kept true until it is withdrawn.
func (r *capacity) align(ctx context.Context, node *corev1.Node, verdict *audit.Node) (bool, error) {
	last, advertises := enforce.Advertised(node)
	if !advertises && !r.advertising.HasAny(verdict.Pools...) {
		return false, setTaints(ctx, r.live, node, r.exhausted.Has(node.Name))
	}
	figure, ready := enforce.Figure(node, verdict, time.Now())
	if ready && figure < last {
		// The cache may lack a pod that was bound a moment ago, and whose request the figure must still cover.
		var pods []audit.Pod
		if err := survey.EachPodOn(ctx, r.live, node.Name, func(pod *corev1.Pod) { pods = append(pods, audit.PodOf(pod)) }); err != nil {
			return true, err
		}
		figure, ready = enforce.Figure(node, new(r.auditor.Node(node, pods)), time.Now())
	}
	switch {
	case !ready:
		return advertises, nil
	case advertises && figure == last:
		return true, setTaints(ctx, r.live, node, r.exhausted.Has(node.Name))
	}
	// The change brings the node back here, for its taints.
	err := advertise(ctx, r.live, node.Name, v1alpha1.ResourcePodIP, resource.NewQuantity(int64(figure), resource.DecimalSI))
	return advertises || err == nil, err
}

// setTaints lifts the startup taint, and sets or lifts the one for exhaustion.
func setTaints(ctx context.Context, c client.Client, node *corev1.Node, exhausted bool) error {
	taints := enforce.Taints(node.Spec.Taints, exhausted)
	if equality.Semantic.DeepEqual(taints, node.Spec.Taints) {
		return nil
	}
	after := node.DeepCopy()
	after.Spec.Taints = taints
	// The patch replaces the whole list, so it must not land on a node that has changed.
	return client.IgnoreNotFound(c.Patch(ctx, after, client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{})))
}
