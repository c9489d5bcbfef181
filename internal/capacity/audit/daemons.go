package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/object/workload"
)

// passingTaints are the keys, or their starts, of taints that a node has only while it starts, ails or ends. A
// DaemonSet that they keep off is there for the rest of the node's life. They include all that DaemonSet pods tolerate
// without asking.
var passingTaints = []string{
	corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable, corev1.TaintNodeNetworkUnavailable,
	corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure,
	"node.cloudprovider.kubernetes.io/uninitialized", "node.cilium.io/agent-not-ready", "readiness.k8s.io/",
	"karpenter.sh/unregistered", "karpenter.sh/disrupted",
	"startup-taint.cluster-autoscaler.kubernetes.io/", "ToBeDeletedByClusterAutoscaler",
	v1alpha1.PodIPsExhaustedTaint,
}

// daemon is a DaemonSet, ready to be held against many nodes.
type daemon struct {
	*appsv1.DaemonSet
	key      string
	pod      *workload.Placed
	affinity nodeaffinity.RequiredNodeAffinity
}

func newDaemons(sets []appsv1.DaemonSet) []daemon {
	daemons := make([]daemon, len(sets))
	for i := range sets {
		set, pod := &sets[i], &corev1.Pod{Spec: sets[i].Spec.Template.Spec}
		daemons[i] = daemon{set, set.Namespace + "/" + set.Name, workload.PlacedOf(pod), nodeaffinity.GetRequiredNodeAffinity(pod)}
	}
	slices.SortFunc(daemons, func(a, b daemon) int { return cmp.Compare(a.key, b.key) })
	return daemons
}

func lastingTaints(node *corev1.Node) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
		return slices.ContainsFunc(passingTaints, func(key string) bool { return strings.HasPrefix(taint.Key, key) })
	})
}

// belongsOn follows the DaemonSet controller: a NoSchedule taint keeps a pod from coming, but not from staying.
func (d daemon) belongsOn(node *corev1.Node, taints []corev1.Taint, present bool) bool {
	spec := &d.Spec.Template.Spec
	if d.DeletionTimestamp != nil || (spec.NodeName != "" && spec.NodeName != node.Name) || (d.refused() && !present) {
		return false
	}
	if matches, _ := d.affinity.Match(node); !matches { // the controller too takes a term that it cannot read for no match
		return false
	}
	_, keptOff := schedulinghelpers.FindMatchingUntoleratedTaint(logr.Discard(), taints, spec.Tolerations, func(taint *corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectNoExecute || (taint.Effect == corev1.TaintEffectNoSchedule && !present)
	}, true)
	return !keptOff
}

// refused reports whether the DaemonSet has none of the pods that it should have, as when admission refuses them.
// Counting it would let anyone who can create one change the figures of every node. Those of kube-system count even
// so, since the plugin's own looks like this for a moment on a cluster's first node.
func (d daemon) refused() bool {
	return d.Namespace != metav1.NamespaceSystem && d.Status.DesiredNumberScheduled > 0 && d.Status.CurrentNumberScheduled == 0
}
