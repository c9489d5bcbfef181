package audit

import (
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity"
	"bulkhead.dev/bulkhead/internal/capacity/karpenter"
)

// The names of the plugins' DaemonSets.
const (
	awsNode    = "aws-node"
	ciliumNode = "cilium"
	calicoNode = "calico-node"
)

// otherPlugins run DaemonSets of these names, and allocate in ways of their own even where nodes have podCIDRs.
var otherPlugins = []string{"weave-net", "kube-ovn-cni", "ovnkube-node", "terway-eniip"}

// detection is a plugin with its settings, and where they were found. With a problem, the settings are not known.
type detection struct {
	capacity.Setup
	source  string
	problem error
}

// IsPlugin reports whether a DaemonSet's settings are read. Outside kube-system it must be on the host network, so that a
// tenant cannot pose as the plugin.
func IsPlugin(set *appsv1.DaemonSet) bool {
	return slices.Contains(append([]string{awsNode, ciliumNode, calicoNode}, otherPlugins...), set.Name) &&
		(set.Namespace == metav1.NamespaceSystem || (set.Spec.Template.Spec.HostNetwork && set.Status.CurrentNumberScheduled > 0))
}

// WantedConfigMaps names the ConfigMaps that may hold the plugins' settings.
func WantedConfigMaps(sets []appsv1.DaemonSet) []types.NamespacedName {
	wanted := ciliumConfigMaps(metav1.NamespaceSystem)
	for i := range sets {
		switch set := &sets[i]; {
		case !IsPlugin(set):
		case set.Name == ciliumNode && set.Namespace != metav1.NamespaceSystem:
			wanted = append(wanted, ciliumConfigMaps(set.Namespace)...)
		case set.Name == awsNode:
			wanted = append(append(wanted, windowsConfigMap), environmentConfigMaps(set)...)
		}
	}
	return wanted
}

func plugin(daemons []daemon, names ...string) *appsv1.DaemonSet {
	var found *appsv1.DaemonSet
	for _, d := range daemons {
		if slices.Contains(names, d.Name) && IsPlugin(d.DaemonSet) && (found == nil || d.Namespace == metav1.NamespaceSystem) {
			found = d.DaemonSet
		}
	}
	return found
}

// detect finds the plugin that gives a node's pods their addresses. Here are the DaemonSets on the node.
func (a *Auditor) detect(node *corev1.Node, here []daemon) detection {
	if virtual(node) {
		return detection{source: "the node's labels", problem: errors.New("it is a virtual node, whose provider gives each pod its address")}
	}
	if set := plugin(here, ciliumNode); set != nil {
		if found, allocates := a.cilium(node, set.Namespace); allocates {
			return found
		}
	}
	if set := plugin(here, awsNode); set != nil {
		return a.awsVPC(node, set)
	}
	if node.Labels[corev1.LabelOSStable] == string(corev1.Windows) && plugin(a.daemons, awsNode) != nil {
		return a.awsWindows()
	}
	if found, managed := managedCloud(node); managed {
		return found
	}
	if set := plugin(here, calicoNode); set != nil {
		if environment, _ := a.environment(set, "USE_POD_CIDR"); !isTrue(environment["USE_POD_CIDR"]) {
			return detection{Setup: capacity.Setup{CNI: v1alpha1.CNICalico}, source: "DaemonSet " + set.Namespace + "/" + set.Name}
		}
	}
	if set := plugin(here, otherPlugins...); set != nil {
		return detection{source: "DaemonSet " + set.Namespace + "/" + set.Name, problem: unknownPlugin("the limits of " + set.Name + " are not known")}
	}
	// Cilium's DaemonSet may have another name, or be missing from a saved copy.
	if _, configured := a.settings.ConfigMaps[ciliumConfigMaps(metav1.NamespaceSystem)[0]]; configured && plugin(a.daemons, ciliumNode) == nil {
		if found, allocates := a.cilium(node, metav1.NamespaceSystem); allocates {
			return found
		}
	}
	if len(podCIDRs(node)) > 0 {
		return detection{Setup: capacity.Setup{CNI: v1alpha1.CNIHostLocal}, source: "spec.podCIDRs, with no other plugin found"}
	}
	return detection{problem: unknownPlugin("no network plugin was found, and the node has no podCIDRs")}
}

func unknownPlugin(why string) error {
	return fmt.Errorf("%s; describe it in a Pool's spec.network", why)
}

// virtual reports whether a node stands for a service that runs each pod on a machine of its own.
func virtual(node *corev1.Node) bool {
	return node.Labels["eks.amazonaws.com/compute-type"] == "fargate" || node.Labels["type"] == "virtual-kubelet"
}

// The labels of nodes in the clouds' own services.
const (
	gkeLabel = "cloud.google.com/gke-nodepool"
	aksLabel = "kubernetes.azure.com/cluster"
)

func managedCloud(node *corev1.Node) (_ detection, managed bool) {
	found := detection{Setup: capacity.Setup{CNI: v1alpha1.CNIAzure}, source: "the node's labels"}
	switch {
	case node.Labels[gkeLabel] != "":
		found.CNI = v1alpha1.CNIGKE
	case node.Labels[aksLabel] == "":
		return detection{}, false
	case node.Labels["kubernetes.azure.com/podnetwork-type"] == "overlay":
		found.AzureMode = capacity.AzureOverlay
	case node.Labels["kubernetes.azure.com/podnetwork-subnet"] != "":
		found.AzureMode = capacity.AzurePodSubnet
	case len(podCIDRs(node)) > 0:
		found.AzureMode = capacity.AzureKubenet
	case node.Labels[karpenter.NodePoolLabel] == "":
		found.problem = unknownPlugin("how many addresses AKS gives a node on its own subnet is not known")
	}
	return found, true
}

func podCIDRs(node *corev1.Node) []string {
	if len(node.Spec.PodCIDRs) == 0 && node.Spec.PodCIDR != "" {
		return []string{node.Spec.PodCIDR}
	}
	return node.Spec.PodCIDRs
}

// Managed reports whether the node is GKE's or AKS's, whose autoscalers run out of sight.
func (n Node) Managed() bool { return n.Labels[gkeLabel] != "" || n.Labels[aksLabel] != "" }
