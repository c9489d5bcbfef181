package capacity

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
)

// AzureMode is where pods on Azure get their addresses.
type AzureMode string

// The modes of AKS. Absent means AzureNodeSubnet.
const (
	AzureNodeSubnet AzureMode = "node-subnet"
	AzureOverlay    AzureMode = "overlay"
	AzurePodSubnet  AzureMode = "pod-subnet"
	AzureKubenet    AzureMode = "kubenet"
)

var azureDefaultMaxPods = map[AzureMode]int{AzureNodeSubnet: 30, AzureOverlay: 250, AzurePodSubnet: 110, AzureKubenet: 110}

const (
	azureLeastPods, azureMostPods            = 10, 250
	gkeLeastPods, gkeMostPods, gkeDefaultMax = 8, 512, 110
)

func (r *Result) azure(s *Setup) error {
	mode := cmp.Or(s.AzureMode, AzureNodeSubnet)
	byDefault, known := azureDefaultMaxPods[mode]
	if !known {
		return fmt.Errorf("the mode %q is not one of %s, %s, %s and %s", mode, AzureNodeSubnet, AzureOverlay, AzurePodSubnet, AzureKubenet)
	}
	if s.MaxPods == 0 {
		s.MaxPods = byDefault
		r.notef("%d is AKS's default maxPods for %s.", byDefault, mode)
	}
	switch {
	case s.MaxPods < azureLeastPods || s.MaxPods > azureMostPods:
		return fmt.Errorf("maxPods on Azure is from %d to %d, not %d", azureLeastPods, azureMostPods, s.MaxPods)
	case mode == AzureNodeSubnet:
		r.PodIPs = new(s.MaxPods - 1)
		r.stepf("pod IPs = %d maxPods - 1 = %d", s.MaxPods, *r.PodIPs)
		if s.HostNetworkPods == 0 {
			r.notef("The last slot is meant for a host-network pod. Without one, a pod can be scheduled and get no address.")
		}
		r.notef("That is what Karpenter gives a node. AKS's own node pools keep back more, by an amount that is not known.")
		r.notef("The subnet needs %d addresses for each node, surge nodes included.", s.MaxPods+1)
	case mode == AzurePodSubnet:
		r.stepf("pod IPs: no per-node limit, since nodes draw on a shared pod subnet")
	default:
		r.stepf("pod IPs: no limit below maxPods, since each node gets a /24")
	}
	return nil
}

// gke sizes the block from maxPods, or maxPods from the block. It has at least two addresses for each pod.
func (r *Result) gke(s *Setup) error {
	most := gkeMostPods
	for _, block := range s.PodCIDRs {
		if !block.Addr().Is4() || block.Bits() > 28 || block.Bits() < 22 || len(s.PodCIDRs) > 1 {
			return errors.New("a node on GKE has one IPv4 block, from /22 to /28")
		}
		most, r.PodCIDRMaskSize = 1<<block.hostBits()/2, block.Bits()
	}
	if s.MaxPods == 0 {
		s.MaxPods = min(most, gkeDefaultMax)
	}
	if s.MaxPods < gkeLeastPods || s.MaxPods > most {
		return fmt.Errorf("maxPods on GKE is from %d to %d here, not %d", gkeLeastPods, most, s.MaxPods)
	}
	r.PodCIDRMaskSize = cmp.Or(r.PodCIDRMaskSize, 32-bits.Len(uint(2*s.MaxPods-1)))
	r.stepf("pod IPs: no limit below maxPods, since the node's /%d holds at least 2 × %d addresses", r.PodCIDRMaskSize, s.MaxPods)
	r.notef("GKE fixes both when the node pool is created.")
	return nil
}
