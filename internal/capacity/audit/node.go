package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity"
	"bulkhead.dev/bulkhead/internal/capacity/ec2"
	"bulkhead.dev/bulkhead/internal/object/workload"
	"bulkhead.dev/bulkhead/internal/plan/tenancy"
)

// Verdict says how a node's maxPods compares with its addresses.
type Verdict string

// The verdicts.
const (
	Right         Verdict = "right"
	Overcommitted Verdict = "overcommitted"
	Wasteful      Verdict = "wasteful"
	Unknown       Verdict = "unknown"
	// Assumed would be Right, but for a default that could not be confirmed.
	Assumed Verdict = "assumed"
)

// Fits reports whether the node's maxPods needs no change, as far as is known.
func (v Verdict) Fits() bool { return v == Right || v == Assumed }

// Node is the verdict on one node.
type Node struct {
	Name    string   `json:"name"`
	Pools   []string `json:"pools,omitempty"`
	Verdict Verdict  `json:"verdict"`
	// Detail gives the reason for the verdict in a line.
	Detail string `json:"detail"`
	// Source says where the plugin and its settings were found.
	Source string `json:"source,omitempty"`
	// Result has the addresses, and the maxPods that the node should have. Both are nil if the verdict is Unknown.
	capacity.Result
	// CurrentMaxPods is how many pods the node takes now.
	CurrentMaxPods int `json:"currentMaxPods"`
	// HostNetwork names the DaemonSets and static pods behind HostNetworkPods.
	HostNetwork []string `json:"hostNetwork,omitempty"`
	// DaemonPods counts the DaemonSets and static pods that take an address here without asking for it.
	DaemonPods int `json:"daemonPods"`
	// UsedPodIPs counts the node's pods that have an address or wait for one.
	UsedPodIPs int        `json:"usedPodIPs"`
	StuckPods  []StuckPod `json:"stuckPods,omitempty"`

	// Requested adds up the requests for ResourcePodIP of the node's pods.
	Requested int `json:"-"`
	// Uncounted is the addresses of the pods without that request, and of the DaemonSet pods that are yet to come.
	Uncounted int `json:"-"`
	// Virtual is set for a node that stands for a service such as Fargate. Labels are the node's own.
	Virtual bool              `json:"-"`
	Labels  map[string]string `json:"-"`
	// Setup and Catalog are what Result was computed from.
	Setup   capacity.Setup `json:"-"`
	Catalog ec2.Catalog    `json:"-"`
}

// Node judges a node, given its unfinished pods.
func (a *Auditor) Node(node *corev1.Node, pods []*workload.Placed) Node {
	n := Node{Name: node.Name, CurrentMaxPods: capacity.MaxPodsOf(node), StuckPods: a.failures.stuck(pods), Virtual: capacity.Virtual(node), Labels: node.Labels}
	var pools []pool
	for _, p := range a.pools {
		if p.Spec.Selects(node.Labels) {
			pools, n.Pools = append(pools, p), append(n.Pools, p.Name)
		}
	}
	here := a.countPods(&n, node, pods)

	err := a.describe(&n, node, here, pools)
	if err == nil {
		n.Result, err = capacity.Compute(n.Setup)
	}
	n.InstanceType, n.CNI, n.HostNetworkPods = instanceTypeOf(node), n.Setup.CNI, len(n.HostNetwork)
	if err != nil {
		n.Verdict, n.Detail, n.Arithmetic = Unknown, err.Error(), []string{}
		return n
	}
	_, advertised := node.Status.Allocatable[v1alpha1.ResourcePodIP]
	n.judge(advertised && len(pools) > 0 && !slices.ContainsFunc(pools, func(p pool) bool { return !tenancy.CountsPodIPs(p.Pool) }))
	if len(n.Assumptions) > 0 {
		if n.Detail += "; assuming that " + strings.Join(n.Assumptions, ", and that "); n.Verdict == Right {
			n.Verdict = Assumed
		}
	}
	return n
}

// countPods fills in what follows from the node's pods and DaemonSets, and returns the latter.
func (a *Auditor) countPods(n *Node, node *corev1.Node, pods []*workload.Placed) []daemon {
	present := sets.New[string]()
	for _, pod := range pods {
		if pod.DaemonSet != "" {
			present.Insert(pod.Namespace + "/" + pod.DaemonSet)
		}
	}
	var here []daemon
	known, taints := sets.New[string](), lastingTaints(node)
	for _, d := range a.daemons {
		if known.Insert(d.key); !d.belongsOn(node, taints, present.Has(d.key)) {
			continue
		}
		here = append(here, d)
		if n.countDaemon(d.key, d.pod); uncounted(d.pod) && !present.Has(d.key) {
			n.Uncounted++
		}
	}
	for _, pod := range pods {
		n.Requested += requested(pod)
		if needsAddress(pod) {
			n.UsedPodIPs++
		}
		if uncounted(pod) {
			n.Uncounted++
		}
		// A saved copy may have a DaemonSet's pods without the DaemonSet.
		if owner := pod.Namespace + "/" + pod.DaemonSet; pod.DaemonSet != "" && !known.Has(owner) {
			known.Insert(owner)
			n.countDaemon(owner, pod)
		} else if pod.Static {
			n.countDaemon(pod.Namespace+"/"+pod.Name, pod)
		}
	}
	slices.Sort(n.HostNetwork)
	return here
}

func (n *Node) countDaemon(name string, pod *workload.Placed) {
	if pod.HostNetwork {
		n.HostNetwork = append(n.HostNetwork, name)
	} else if uncounted(pod) {
		n.DaemonPods++
	}
}

// judge gives the verdict. Counted says that the scheduler counts the node's addresses.
func (n *Node) judge(counted bool) {
	n.Verdict = Right
	if n.PodIPs == nil {
		n.Detail = "addresses set no limit for one node"
		n.keepMaxPods()
		return
	}
	fits := *n.PodIPs + n.HostNetworkPods
	n.Detail = fmt.Sprintf("maxPods is %d, for %d pod IPs + %d host-network", n.CurrentMaxPods, *n.PodIPs, n.HostNetworkPods)
	switch {
	case n.CurrentMaxPods > fits && counted:
		n.Detail += ", but the scheduler counts the addresses"
	case n.CurrentMaxPods > fits && *n.MaxPods == n.CurrentMaxPods: // the addresses follow from it
		n.Verdict = Overcommitted
	case n.CurrentMaxPods > fits:
		n.Verdict, n.Detail = Overcommitted, fmt.Sprintf("%s; set it to %d", n.Detail, *n.MaxPods)
	case n.CurrentMaxPods >= *n.MaxPods:
	case n.CurrentMaxPods == capacity.SmallCap || n.CurrentMaxPods == capacity.LargeCap:
		n.Detail += "; that is the usual cap"
		n.keepMaxPods()
	default:
		n.Verdict, n.Detail = Wasteful, fmt.Sprintf("%s; it could be %d", n.Detail, *n.MaxPods)
	}
}

// keepMaxPods makes the node's own setting the one that it should have.
func (n *Node) keepMaxPods() {
	n.Setup.MaxPods = n.CurrentMaxPods
	if kept, err := capacity.Compute(n.Setup); err == nil {
		kept.InstanceType = n.InstanceType
		n.Result = kept
	}
}

func instanceTypeOf(node *corev1.Node) string {
	return cmp.Or(node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelInstanceType])
}
