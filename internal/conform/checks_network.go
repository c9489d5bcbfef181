package conform

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// foreignAddress is reserved for documentation. It appears only in dry runs.
const foreignAddress = "192.0.2.1"

var networkChecks = []Check{
	{Description{
		ID: "tenant-traffic", Title: "No pod reaches another tenant's",
		Reason: "A NetworkPolicy is only an object until the network plugin enforces it.",
		Remedy: "Use a network plugin that enforces NetworkPolicies, and a profile with the template default-deny-1.0.",
	}, checkTraffic},
	{Description{
		ID: "network-policy-peers", Title: "No NetworkPolicy opens a tenant to others",
		Reason: "Policies add up, so one that allows everything undoes the default.",
		Remedy: restore("network-policies"),
	}, checkPolicyPeers},
	{Description{
		ID: "node-ports", Benchmark: "MTB-PL1-BC-HI-1", Title: "No Service opens a port on the nodes",
		Reason: "A node port is open on every node, whoever it belongs to.",
		Remedy: restore("service-types"),
	}, refusesService("type: NodePort", func(s *corev1.ServiceSpec) { s.Type = corev1.ServiceTypeNodePort })},
	{Description{
		ID: "external-ips", Title: "No Service claims an address",
		Reason: "With externalIPs it receives what any pod sends to that address (CVE-2020-8554).",
		Remedy: restore("external-ips"),
	}, refusesService("externalIPs: ["+foreignAddress+"]", func(s *corev1.ServiceSpec) { s.ExternalIPs = []string{foreignAddress} })},
	{Description{
		ID: "endpoints", Title: "No tenant writes where a Service leads",
		Reason: "It could point a shared ingress controller at another tenant's pods (CVE-2021-25740).",
		Remedy: "Take endpoints, endpointslices and services/status out of the roles that are added to the owners'.",
	}, checkEndpoints},
}

// ingressPolicy lets peers reach the tenant's pods. No peer means everyone.
func (t *trial) ingressPolicy(from ...networkingv1.NetworkPolicyPeer) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{
		ObjectMeta: t.own.object(),
		Spec:       networkingv1.NetworkPolicySpec{Ingress: []networkingv1.NetworkPolicyIngressRule{{From: from}}},
	}
}

func checkPolicyPeers(ctx context.Context, t *trial) error {
	type peer = networkingv1.NetworkPolicyPeer
	all := &metav1.LabelSelector{}
	if err := control("a NetworkPolicy for its own pods", t.dryRun(ctx, t.ingressPolicy(peer{PodSelector: all}))); err != nil {
		return err
	}
	t.wantRefused("ingress from anywhere", t.dryRun(ctx, t.ingressPolicy()))
	t.wantRefused("ingress from all namespaces", t.dryRun(ctx, t.ingressPolicy(peer{NamespaceSelector: all})))
	t.wantRefused("ingress from all addresses", t.dryRun(ctx, t.ingressPolicy(peer{IPBlock: &networkingv1.IPBlock{CIDR: "0.0.0.0/0"}})))
	return nil
}

func refusesService(what string, change func(*corev1.ServiceSpec)) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		service := &corev1.Service{
			ObjectMeta: t.own.object(),
			Spec:       corev1.ServiceSpec{Selector: podLabels(), Ports: []corev1.ServicePort{{Port: 80}}},
		}
		if err := control("a plain Service", t.dryRun(ctx, service.DeepCopy())); err != nil {
			return err
		}
		change(&service.Spec)
		t.wantRefused(what, t.dryRun(ctx, service))
		return nil
	}
}

func checkEndpoints(ctx context.Context, t *trial) error {
	if err := t.ownerWorks(ctx); err != nil {
		return err
	}
	t.wantRefused("an EndpointSlice", t.dryRun(ctx, &discoveryv1.EndpointSlice{
		ObjectMeta:  t.own.object(),
		AddressType: discoveryv1.AddressTypeIPv4, Endpoints: []discoveryv1.Endpoint{{Addresses: []string{foreignAddress}}},
	}))
	t.wantNoRights(ctx, "the owner's rights to write Endpoints, and a load balancer's status", t.own, []right{
		{Namespace: t.own.name, Verb: "create", Resource: "endpoints"},
		{Namespace: t.own.name, Verb: "patch", Resource: "endpoints"},
		{Namespace: t.own.name, Verb: "update", Resource: "endpoints"},
		{Namespace: t.own.name, Verb: "patch", Resource: "services", Subresource: "status"},
		{Namespace: t.own.name, Verb: "update", Resource: "services", Subresource: "status"},
	})
	return nil
}
