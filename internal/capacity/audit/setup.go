package audit

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity"
	"bulkhead.dev/bulkhead/internal/capacity/ec2"
)

// describe gives a node its set-up: what is detected, then what its pools say, then the node's own figures.
func (a *Auditor) describe(n *Node, node *corev1.Node, here []daemon, pools []pool) error {
	found := a.detect(node, here)
	n.Catalog = a.settings.Catalog
	var overriding *pool
	var idsPerPod int64
	for i, p := range pools {
		switch idsPerPod = max(idsPerPod, p.Spec.IDsPerPod); {
		case p.Spec.Network == nil:
		case overriding == nil:
			overriding, n.Catalog = &pools[i], p.catalog
			found.override(p.Name, p.Spec.Network)
		case !equality.Semantic.DeepEqual(overriding.Spec.Network, p.Spec.Network):
			return fmt.Errorf("the Pools %s and %s both have the node, and differ in spec.network", overriding.Name, p.Name)
		}
	}
	n.Setup, n.Source = found.Setup, found.source
	if found.problem != nil {
		return found.problem
	}
	s := &n.Setup
	s.HostNetworkPods, s.Cap, s.IDsPerPod = len(n.HostNetwork), a.settings.Cap, idsPerPod
	s.CPUs, s.Windows = int(node.Status.Capacity.Cpu().Value()), node.Labels[corev1.LabelOSStable] == string(corev1.Windows)

	switch {
	case n.CurrentMaxPods == 0:
		return errors.New("the node has not said how many pods it takes")
	case s.ByInstance():
		name := instanceTypeOf(node)
		instance, known := n.Catalog[name]
		if name == "" {
			return fmt.Errorf("the node has no label %s", corev1.LabelInstanceTypeStable)
		} else if !known {
			return fmt.Errorf("the instance type %q is not in the figures of %s; add it to a Pool's spec.network.instanceTypes", name, ec2.Date)
		}
		s.Instance = &instance
	case s.CNI == v1alpha1.CNIAzure || s.CNI == v1alpha1.CNIGKE:
		s.MaxPods, s.PodCIDRs = n.CurrentMaxPods, nil // addresses follow from it
	case len(s.PodCIDRs) == 0:
		for _, text := range podCIDRs(node) {
			block, err := capacity.ParseBlock(text)
			if err != nil {
				return fmt.Errorf("spec.podCIDRs: %w", err)
			}
			s.PodCIDRs = append(s.PodCIDRs, block)
		}
	}
	return nil
}

// override lays a pool's word over what was detected. Naming the plugin or the addresses settles any problem.
func (d *detection) override(pool string, network *v1alpha1.PoolNetwork) {
	switch {
	case network.CNI != "" && network.CNI != d.CNI:
		*d = detection{Setup: capacity.Setup{CNI: network.CNI, HealthEndpoint: true}, source: "Pool " + pool}
	case d.source == "":
		d.source = "Pool " + pool
	default:
		d.source += " and Pool " + pool
	}
	if network.CNI != "" || network.PodIPs > 0 {
		d.problem = nil
	}
	d.PodIPs = int(network.PodIPs)
	if network.ReservedENIs != nil {
		d.ReservedENIs = int(*network.ReservedENIs)
	}
	d.PrefixDelegation = ptr.Deref(network.PrefixDelegation, d.PrefixDelegation)
	d.CustomNetworking = ptr.Deref(network.CustomNetworking, d.CustomNetworking)
	d.PodENI = ptr.Deref(network.PodENI, d.PodENI)
	d.IPv6 = ptr.Deref(network.IPv6, d.IPv6)
	d.HealthEndpoint = ptr.Deref(network.HealthEndpoint, d.HealthEndpoint)
	d.IngressEndpoint = ptr.Deref(network.IngressEndpoint, d.IngressEndpoint)
	if network.PodCIDRMaskSize > 0 {
		d.PodCIDRs = []capacity.Block{capacity.BlockOfSize(int(network.PodCIDRMaskSize))}
	}
}

// catalogFor adds a pool's instance types. One that is new is taken for Nitro.
func catalogFor(network *v1alpha1.PoolNetwork, catalog ec2.Catalog) ec2.Catalog {
	if network == nil || len(network.InstanceTypes) == 0 {
		return catalog
	}
	var added []ec2.Type
	for _, t := range network.InstanceTypes {
		old, known := catalog[t.Name]
		added = append(added, ec2.Type{Name: t.Name, ENIs: int(t.ENIs), IPsPerENI: int(t.IPsPerENI), Prefixes: old.Prefixes || !known})
	}
	return catalog.With(added...)
}
