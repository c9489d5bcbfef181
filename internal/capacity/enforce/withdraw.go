package enforce

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/object/tally"
	"bulkhead.dev/bulkhead/internal/object/workload"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/plan/tenancy"
)

// settleTime passes between the last grant that requests addresses being replaced, and the look for pods with the request.
// It covers the other API servers' caches and the pods in admission, which cannot be seen, and take milliseconds. A pod
// that comes later still stays unscheduled until it is created again.
const settleTime = 2 * time.Second

// Demand is what makes admission give pods a request for their address.
type Demand struct {
	Pools []v1alpha1.Pool
	// Plan is nil if there is none. CaughtUp is set once no namespace has a grant from an earlier one.
	Plan     *plan.Plan
	CaughtUp bool
}

// on reports whether admission may still give the request to a pod for a node.
func (d Demand) on(node *corev1.Node) bool {
	for i := range d.Pools {
		if tenancy.CountsPodIPs(&d.Pools[i]) && d.Pools[i].Spec.Selects(node.Labels) {
			return true
		}
	}
	if d.Plan != nil {
		for name, spec := range d.Plan.Pools {
			if d.Plan.CountsPodIPs(name) && spec.Selects(node.Labels) {
				return true
			}
		}
	}
	return !d.CaughtUp
}

// Unneeded has when each node that is leaving was first seen with no demand.
type Unneeded map[string]time.Time

// Settle returns those of the leaving nodes for which no new pod can have the request, and what to remember.
func (u Unneeded) Settle(leaving []*corev1.Node, demand Demand, now time.Time) (settled []*corev1.Node, next Unneeded) {
	next = Unneeded{}
	for _, node := range leaving {
		if demand.on(node) {
			continue
		}
		if next[node.Name] = cmp.Or(u[node.Name], now); now.Sub(next[node.Name]) >= settleTime {
			settled = append(settled, node)
		}
	}
	return settled, next
}

// Waiter is an unscheduled pod that requests an address. Its request cannot be changed, so it could never go to a node
// that had stopped advertising.
type Waiter struct {
	Name     string
	affinity nodeaffinity.RequiredNodeAffinity
}

// WaiterOf reports whether a pod is a Waiter.
func WaiterOf(pod *corev1.Pod) (Waiter, bool) {
	if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || workload.PlacedOf(pod).Requested(v1alpha1.ResourcePodIP) == 0 {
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
