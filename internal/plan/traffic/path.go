package traffic

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/object/tally"
	"bulkhead.dev/bulkhead/internal/plan/podset"
)

// Path is one peer of a rule, with the rule's ports. The zero Path is open to everyone on every port.
type Path struct {
	// Namespaces and Pods are both set, or Block is, or none.
	Namespaces, Pods *metav1.LabelSelector
	Block            *networkingv1.IPBlock
	Ports            []networkingv1.NetworkPolicyPort
}

func pathsOf(namespace string, peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) (paths []Path) {
	if len(peers) == 0 {
		return []Path{{Ports: ports}}
	}
	for _, peer := range peers {
		path := Path{Block: peer.IPBlock, Ports: ports}
		if peer.IPBlock == nil {
			path.Namespaces = cmp.Or(peer.NamespaceSelector, &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}})
			path.Pods = cmp.Or(peer.PodSelector, &metav1.LabelSelector{})
		}
		// A template gives that to a namespace without a tenant, and it picks nothing.
		if tenant, picks := ptr.Deref(path.Namespaces, metav1.LabelSelector{}).MatchLabels[v1alpha1.TenantLabel]; tenant != "" || !picks {
			paths = append(paths, path)
		}
	}
	return paths
}

// Anyone reports whether the path has no peer, and so is open to all.
func (p Path) Anyone() bool { return p.Block == nil && p.Namespaces == nil }

// AnyAddress reports whether it is open to all addresses of a family.
func (p Path) AnyAddress() bool {
	return p.Anyone() || p.Block != nil && prefix(p.Block.CIDR).Bits() == 0 && len(p.Block.Except) == 0
}

// Enters reports whether it picks pods in a namespace with some labels.
func (p Path) Enters(namespace labels.Set) bool {
	return p.Namespaces != nil && Selects(p.Namespaces, namespace)
}

// Within reports whether it picks only pods of namespaces that have a label.
func (p Path) Within(key, value string) bool {
	return p.Namespaces != nil && includes(&metav1.LabelSelector{MatchLabels: map[string]string{key: value}}, p.Namespaces)
}

// HasPort reports whether it is open on a port of the end that is called.
func (p Path) HasPort(called End, port Port) bool {
	return len(p.Ports) == 0 || slices.ContainsFunc(p.Ports, func(open networkingv1.NetworkPolicyPort) bool {
		if open.Port == nil {
			return protocolOf(open) == port.Protocol
		}
		first, found := called.Resolve(protocolOf(open), *open.Port)
		return found && first.Protocol == port.Protocol && first.Number <= port.Number && port.Number <= ptr.Deref(open.EndPort, first.Number)
	})
}

// Lost returns the paths, each with those of its ports, that no single one of some later paths stands in for.
func Lost(before, after []Path) (lost []Path) {
	for _, path := range before {
		left, whole := slices.Clone(path.Ports), len(path.Ports) == 0
		for _, later := range after {
			if later.includesPeer(path) {
				left, whole = slices.DeleteFunc(left, later.includesPort), whole && len(later.Ports) > 0
			}
		}
		if path.Ports = left; whole || len(left) > 0 {
			lost = append(lost, path)
		}
	}
	return lost
}

func (p Path) includesPeer(other Path) bool {
	switch {
	case p.Block != nil && other.Block != nil:
		inner := prefix(other.Block.CIDR)
		return contains(prefix(p.Block.CIDR), inner) && !slices.ContainsFunc(p.Block.Except, func(hole string) bool {
			return prefix(hole).Overlaps(inner) && !slices.ContainsFunc(other.Block.Except, func(own string) bool { return contains(prefix(own), prefix(hole)) })
		})
	case p.Namespaces != nil && other.Namespaces != nil:
		return includes(p.Namespaces, other.Namespaces) && includes(p.Pods, other.Pods)
	}
	return p.Anyone()
}

func (p Path) includesPort(inner networkingv1.NetworkPolicyPort) bool {
	return len(p.Ports) == 0 || slices.ContainsFunc(p.Ports, func(outer networkingv1.NetworkPolicyPort) bool {
		switch {
		case protocolOf(outer) != protocolOf(inner):
			return false
		case outer.Port == nil || inner.Port == nil:
			return outer.Port == nil
		case outer.Port.Type == intstr.String || inner.Port.Type == intstr.String:
			return *outer.Port == *inner.Port
		}
		return outer.Port.IntVal <= inner.Port.IntVal && ptr.Deref(inner.EndPort, inner.Port.IntVal) <= ptr.Deref(outer.EndPort, outer.Port.IntVal)
	})
}

func includes(outer, inner *metav1.LabelSelector) bool {
	const anyPart = 64
	return len(podset.Without(*inner, []metav1.LabelSelector{*outer}, anyPart)) == 0
}

func contains(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

func protocolOf(port networkingv1.NetworkPolicyPort) corev1.Protocol {
	return ptr.Deref(port.Protocol, corev1.ProtocolTCP)
}

func (p Path) String() string {
	var ports []string
	for _, port := range p.Ports {
		text := string(protocolOf(port))
		if port.Port != nil {
			text = port.Port.String()
		}
		if port.EndPort != nil {
			text += fmt.Sprint("-", *port.EndPort)
		}
		if !slices.Contains(ports, text) {
			ports = append(ports, text)
		}
	}
	if len(ports) == 0 {
		return p.peer()
	}
	return p.peer() + " on " + strings.Join(ports, "/")
}

func (p Path) peer() string {
	switch {
	case p.Anyone():
		return "everyone"
	case p.Block != nil && len(p.Block.Except) > 0:
		return p.Block.CIDR + " (but not " + tally.Some(p.Block.Except, 2) + ")"
	case p.Block != nil:
		return p.Block.CIDR
	}
	where := "all namespaces"
	if name := p.Namespaces.MatchLabels[corev1.LabelMetadataName]; name != "" {
		where = "namespace " + name
	} else if tenant := p.Namespaces.MatchLabels[v1alpha1.TenantLabel]; tenant != "" && len(p.Namespaces.MatchLabels)+len(p.Namespaces.MatchExpressions) == 1 {
		where = "tenant " + tenant
	} else if p.Namespaces.Size() > 0 {
		where = "namespaces with " + metav1.FormatLabelSelector(p.Namespaces)
	}
	if p.Pods.Size() > 0 {
		return "pods with " + metav1.FormatLabelSelector(p.Pods) + " in " + where
	}
	return where
}
