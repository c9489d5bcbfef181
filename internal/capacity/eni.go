package capacity

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// ipsPerPrefix is the size of a /28.
const ipsPerPrefix = 16

// trunkOnlyWherePossible is the first aws-node that keeps no interface back on a type that cannot have a trunk.
var trunkOnlyWherePossible = version.MustParseGeneric("1.20.4")

func (r *Result) awsVPC(s Setup) error {
	switch {
	case s.IPv6 && s.CustomNetworking:
		return errors.New("aws-vpc does not support custom networking with IPv6")
	case s.IPv6 && s.Windows:
		return errors.New("aws-vpc does not support IPv6 on Windows")
	case s.IPv6 && !s.Instance.Prefixes:
		r.PodIPs = new(0)
		r.stepf("pod IPs = 0, since IPv6 needs prefixes, and only Nitro and bare metal have them")
		return nil
	case s.IPv6:
		r.stepf("pod IPs: no per-node limit, since each node gets a /80")
		r.notef("IPv4 egress draws on a /22 of the node's own, which is enough for about 1,021 pods.")
		return nil
	}

	enis := difference{1, "1 on Windows"}
	if !s.Windows {
		enis = interfaces(s).less(oneIf(s.CustomNetworking), "for custom networking").less(oneIf(r.hasTrunk(s)), "trunk")
	}
	r.PodIPs = new(r.addressesOn(enis, s, false, func(d difference) difference { return d }))
	return nil
}

// hasTrunk takes a type that nothing is known of for one that can, as aws-node does.
func (r *Result) hasTrunk(s Setup) bool {
	switch {
	case !s.PodENI:
		return false
	case s.Instance.Trunking == nil:
		r.notef("It is not known whether %s can have a trunk, so one interface is kept back.", s.Instance.Name)
		return true
	case *s.Instance.Trunking:
		r.BranchInterfaces = s.Instance.BranchInterfaces
		r.notef("Up to %d pods with security groups use branch interfaces. They take a slot each, but no pod IP.", r.BranchInterfaces)
		return true
	case s.CNIVersion != nil && s.CNIVersion.LessThan(trunkOnlyWherePossible):
		r.notef("%s cannot have a trunk, but aws-node before v%s keeps an interface back for one.", s.Instance.Name, trunkOnlyWherePossible)
		return true
	default:
		r.notef("%s cannot have a trunk, so pods with security groups cannot run on it.", s.Instance.Name)
		return false
	}
}

func (r *Result) ciliumENI(s Setup) {
	withPrimary := s.UsePrimaryAddress && (!s.PrefixDelegation || !s.Instance.Prefixes)
	r.PodIPs = new(r.addressesOn(interfaces(s), s, withPrimary, func(all difference) difference {
		all = all.less(oneIf(withPrimary && s.ReservedENIs == 0), "for the node")
		if s.MaxAllocate > 0 && s.MaxAllocate < all.value {
			all = difference{s.MaxAllocate, fmt.Sprintf("%d by max-allocate", s.MaxAllocate)}
		}
		return lessCiliumsOwn(all, s)
	}))
}

// lessCiliumsOwn takes off the addresses that Cilium uses itself on every node.
func lessCiliumsOwn(all difference, s Setup) difference {
	return all.less(1, "router").less(oneIf(s.HealthEndpoint), "health endpoint").less(oneIf(s.IngressEndpoint), "ingress")
}

func interfaces(s Setup) difference {
	enis := difference{s.Instance.ENIs, fmt.Sprintf("%d on %s", s.Instance.ENIs, s.Instance.Name)}
	if s.MaxENIs > 0 && s.MaxENIs < enis.value {
		enis = difference{s.MaxENIs, fmt.Sprintf("%d by MAX_ENI", s.MaxENIs)}
	}
	return enis.less(s.ReservedENIs, "reserved").less(s.MultusENIs, "for Multus")
}

// addressesOn counts the addresses on some interfaces, less what the plugin keeps.
func (r *Result) addressesOn(enis difference, s Setup, withPrimary bool, keep func(difference) difference) int {
	r.stepf("ENIs for pods = %s", enis)
	each := difference{s.Instance.IPsPerENI, fmt.Sprintf("%d addresses", s.Instance.IPsPerENI)}.less(oneIf(!withPrimary), "primary")
	all := difference{enis.value * each.value, fmt.Sprintf("%d ENIs × (%s)", enis.value, each.text)}
	switch {
	case s.PrefixDelegation && s.Instance.Prefixes:
		all = difference{all.value * ipsPerPrefix, fmt.Sprintf("%s × %d in a prefix", all.text, ipsPerPrefix)}
		r.notef("Each prefix needs a free /28. In a subnet without one, a node gets far fewer addresses than this.")
	case s.PrefixDelegation:
		r.notef("%s is neither Nitro nor bare metal, so it falls back from prefixes to single addresses.", s.Instance.Name)
	}
	all = keep(all)
	r.stepf("pod IPs = %s", all)
	return all.value
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
