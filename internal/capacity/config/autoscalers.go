package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity/karpenter"
)

type nodeClassPatch struct {
	metav1.TypeMeta
	Spec struct {
		Kubelet kubeletSettings `json:"kubelet"`
	} `json:"spec"`
}

// nodeClasses writes a patch for each value of maxPods, since an EC2NodeClass holds only one.
func (f *File) nodeClasses(machines []Machine) error {
	groups := groupBy(machines, Machine.maxPods)
	f.Warnings = append(f.Warnings, "changing an EC2NodeClass's kubelet settings makes Karpenter replace all of its nodes")
	if len(groups) > 1 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("an EC2NodeClass has one maxPods, so these types need %d, each with a NodePool for its types; "+
			"the first alone is safe for all", len(groups)))
	}
	for _, g := range groups {
		patch := nodeClassPatch{TypeMeta: metav1.TypeMeta{APIVersion: "karpenter.k8s.aws/v1", Kind: "EC2NodeClass"}}
		patch.Spec.Kubelet = settingsOf(g.Machine, Options{})
		comments := []string{"For kubectl patch ec2nodeclass NAME --type merge --patch-file FILE. It makes Karpenter replace the nodes."}
		for line := range slices.Chunk(g.types, 8) {
			comments = append(comments, "Instance types: "+strings.Join(line, ", "))
		}
		if err := f.add(patch, comments...); err != nil {
			return err
		}
	}
	return nil
}

// overlays writes one for each count of addresses. Each is named after a type and not the count, so that applying new
// figures replaces the old ones: two that disagree would conflict.
func (f *File) overlays(machines []Machine, options Options) error {
	// An overlay for one NodePool outweighs those for all.
	const nodePoolWeight = 10
	if options.NodePool != "" && len(validation.IsDNS1123Subdomain(options.NodePool))+len(validation.IsValidLabelValue(options.NodePool)) > 0 {
		return fmt.Errorf("%q is not the name of a NodePool", options.NodePool)
	}
	f.Warnings = append(f.Warnings, "NodeOverlays need Karpenter's feature gate NodeOverlay. They only let it provision for pods that request "+
		v1alpha1.ResourcePodIP+", and cannot change how many pods a node takes: -o "+Karpenter+" does that")
	for _, g := range groupBy(machines, Machine.advertised) {
		overlay := karpenter.NewOverlay("bulkhead-pod-ip", g.advertised())
		if options.NodePool != "" {
			overlay.Name, overlay.Spec.Weight = overlay.Name+"-"+options.NodePool, nodePoolWeight
			overlay.Require(karpenter.NodePoolLabel, options.NodePool)
		}
		if len(g.types) > 0 {
			overlay.Name += "-" + g.types[0]
			overlay.Require(corev1.LabelInstanceTypeStable, g.types...)
		}
		if err := f.add(overlay); err != nil {
			return err
		}
	}
	return nil
}

// templateTags writes what cluster-autoscaler needs to know of a node group that has no node.
func (f *File) templateTags(machines []Machine) error {
	m, podIPs := f.lowest(machines, "maxPods", Machine.maxPods), f.lowest(machines, v1alpha1.ResourcePodIP, Machine.advertised).advertised()
	if m.CNI == v1alpha1.CNIGKE {
		return f.add(map[string]string{"extended_resources": fmt.Sprintf("%s=%d", v1alpha1.ResourcePodIP, podIPs)},
			"For AUTOSCALER_ENV_VARS in the instance template's kube-env. GKE's own autoscaler may not read it.")
	}
	comment, key := "Tags for the Auto Scaling group.", func(name string) string { return "k8s.io/cluster-autoscaler/node-template/resources/" + name }
	if m.CNI == v1alpha1.CNIAzure {
		plain := key
		comment, key = "Tags for the scale set.", func(name string) string { return strings.ReplaceAll(plain(name), "/", "_") }
	}
	return f.add(map[string]string{key(string(corev1.ResourcePods)): strconv.Itoa(m.maxPods()), key(v1alpha1.ResourcePodIP): strconv.Itoa(podIPs)},
		comment+" They describe its nodes to cluster-autoscaler, and do not configure them.")
}
