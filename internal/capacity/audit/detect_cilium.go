package audit

import (
	"cmp"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity"
)

// ciliumConfigMaps names the agent's settings, then the CNI file that its guides use to override some.
func ciliumConfigMaps(namespace string) []types.NamespacedName {
	return []types.NamespacedName{{Namespace: namespace, Name: "cilium-config"}, {Namespace: namespace, Name: "cni-configuration"}}
}

// cilium reads Cilium's settings, unless it leaves addresses to another plugin.
func (a *Auditor) cilium(node *corev1.Node, namespace string) (_ detection, allocates bool) {
	names := ciliumConfigMaps(namespace)
	config, read := a.settings.ConfigMaps[names[0]]
	found := detection{source: "ConfigMap " + names[0].String()}
	if !read {
		found.problem = unknownPlugin("the node runs Cilium, but the " + found.source + " was not read")
		return found, true
	}
	ipam := cmp.Or(config["ipam"], "cluster-pool")
	if chaining := cmp.Or(config["cni-chaining-mode"], "none"); (chaining != "none" && chaining != "portmap") || ipam == "delegated-plugin" {
		return detection{}, false
	}
	on := func(key string) bool { return isTrue(cmp.Or(config[key], "true")) }
	found.HealthEndpoint = on("enable-health-checking") && on("enable-endpoint-health-checking")
	found.IngressEndpoint = isTrue(config["enable-envoy-config"])

	switch ipam {
	case "eni":
		found.CNI = v1alpha1.CNICiliumENI
		found.problem = ciliumENI(&found.Setup, config, a.settings.ConfigMaps[names[1]]["cni-config"])
	case "kubernetes":
		found.CNI = v1alpha1.CNICiliumCIDR
	case "cluster-pool":
		// The operator hands out blocks of its own, whatever spec.podCIDRs says.
		found.CNI = v1alpha1.CNICiliumCIDR
		if bits := count(config["cluster-pool-ipv4-mask-size"]); on("enable-ipv4") && bits > 0 && bits <= 32 {
			found.PodCIDRs = append(found.PodCIDRs, capacity.BlockOfSize(bits))
		}
		if bits := count(config["cluster-pool-ipv6-mask-size"]); isTrue(config["enable-ipv6"]) && bits > 32 && bits <= 128 {
			found.PodCIDRs = append(found.PodCIDRs, capacity.BlockOfSize(bits))
		}
		if len(found.PodCIDRs) == 0 && len(podCIDRs(node)) == 0 {
			found.PodCIDRs = []capacity.Block{capacity.BlockOfSize(24)}
		}
	default:
		found.problem = unknownPlugin(fmt.Sprintf("the limits of Cilium's IPAM mode %q are not known", ipam))
	}
	return found, true
}

// ciliumNetConf is what is read of a CNI file, or of one plugin in a list.
type ciliumNetConf struct {
	ENI struct {
		FirstInterfaceIndex     *int  `json:"first-interface-index"`
		UsePrimaryAddress       *bool `json:"use-primary-address"`
		DisablePrefixDelegation *bool `json:"disable-prefix-delegation"`
	} `json:"eni"`
	Plugins []ciliumNetConf `json:"plugins"`
}

func ciliumENI(s *capacity.Setup, config map[string]string, cniFile string) error {
	s.ReservedENIs, s.MaxAllocate = count(config["eni-first-interface-index"]), count(config["ipam-max-allocate"])
	s.UsePrimaryAddress = isTrue(config["eni-use-primary-address"])
	noPrefixes := isTrue(config["eni-disable-prefix-delegation"])

	var file ciliumNetConf
	if err := json.Unmarshal([]byte(cmp.Or(cniFile, "{}")), &file); err != nil {
		return unknownPlugin("cni-config in the ConfigMap cni-configuration cannot be read: " + err.Error())
	}
	for _, conf := range append(file.Plugins, file) {
		s.ReservedENIs = max(ptr.Deref(conf.ENI.FirstInterfaceIndex, s.ReservedENIs), 0)
		s.UsePrimaryAddress = ptr.Deref(conf.ENI.UsePrimaryAddress, s.UsePrimaryAddress)
		noPrefixes = ptr.Deref(conf.ENI.DisablePrefixDelegation, noPrefixes)
	}
	s.PrefixDelegation = isTrue(config["aws-enable-prefix-delegation"]) && !noPrefixes
	return nil
}
