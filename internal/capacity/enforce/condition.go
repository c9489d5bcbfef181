package enforce

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
	"bulkhead.dev/bulkhead/internal/progress"
	"bulkhead.dev/bulkhead/internal/tally"
	"bulkhead.dev/bulkhead/internal/tenancy"
)

// Progress is how far a pool's nodes are from what the pool asks for.
type Progress struct {
	Obstacle *Obstacle
	// Lacking counts the nodes that should advertise and do not, and Leaving those that are yet to stop.
	Lacking, Leaving int
	// Waiting are the unscheduled pods for whose sake those still advertise.
	Waiting v1alpha1.Findings
}

// Condition returns a pool's PodIPsCounted, or nil for a pool that has nothing to do with it. It turns true only once
// every node advertises, and stays so while a new node catches up.
func Condition(pool *v1alpha1.Pool, p Progress) *metav1.Condition {
	condition := func(reason, format string, args ...any) *metav1.Condition {
		message := fmt.Sprintf(format, args...)
		if p.Waiting.Count > 0 {
			message += fmt.Sprintf("; delete the %d unscheduled pods that still request it: %s", p.Waiting.Count, strings.Join(p.Waiting.Examples, ", "))
		}
		return new(progress.Condition(v1alpha1.ConditionPodIPsCounted, reason == ReasonCounted, pool.Generation, reason, message))
	}
	switch {
	case !Asked(pool) && p.Leaving == 0:
		return nil
	case !Asked(pool):
		return condition(ReasonWithdrawing, "%d nodes advertise %s until no new pod can need it", p.Leaving, v1alpha1.ResourcePodIP)
	case p.Obstacle != nil:
		return condition(p.Obstacle.Reason, "%s", p.Obstacle.Message)
	case p.Lacking > 0 && !tenancy.CountsPodIPs(pool):
		return condition(ReasonAdvertising, "%d nodes do not advertise %s yet", p.Lacking, v1alpha1.ResourcePodIP)
	}
	return condition(ReasonCounted, "the nodes advertise %s, and new pods request it", v1alpha1.ResourcePodIP)
}

// Waiter is an unscheduled pod that requests an address. Its request cannot be changed, so it could never go to a node
// that had stopped advertising.
type Waiter struct {
	Name     string
	affinity nodeaffinity.RequiredNodeAffinity
}

// WaiterOf reports whether a pod is a Waiter.
func WaiterOf(pod *corev1.Pod) (Waiter, bool) {
	if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || audit.PodOf(pod).Requested == 0 {
		return Waiter{}, false
	}
	return Waiter{pod.Namespace + "/" + pod.Name, nodeaffinity.GetRequiredNodeAffinity(pod)}, true
}

// Fits reports whether the pod's selector and affinity let it go to a node.
func (w Waiter) Fits(node *corev1.Node) bool {
	matches, _ := w.affinity.Match(node) // the scheduler too takes a term that it cannot read for no match
	return matches
}

// WaitingFor returns the pods that could go to one of some nodes.
func WaitingFor(waiters []Waiter, nodes []*corev1.Node) v1alpha1.Findings {
	var waiting v1alpha1.Findings
	for _, waiter := range waiters {
		if slices.ContainsFunc(nodes, waiter.Fits) {
			tally.Addf(&waiting, "%s", waiter.Name)
		}
	}
	return waiting
}
