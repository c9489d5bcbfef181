package policy

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// Restricts the peers of a tenant's NetworkPolicies. They add up, so guarding our default-deny is not enough.
// Egress to an address block is allowed: another tenant's own ingress rules stop what reaches it that way.

func networkPolicies() Validating {
	const selector = "peer.namespaceSelector"
	nearby := `(!has(` + selector + `) || ` + selectsOwnNamespaces(selector) + ` ||
		` + pins(selector, v1alpha1.StateLabel, quoteList([]string{string(v1alpha1.NamespaceExempt)})) + ` ||
		` + pins(selector, corev1.LabelMetadataName, quoteList(v1alpha1.AlwaysExempt())) + `)`
	return Validating{Name: "bulkhead-network-policies", Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: governed(requests(onWrite, "networking.k8s.io", "networkpolicies")),
		MatchConditions:  []admissionv1.MatchCondition{condition("spec-changes", "oldObject == null || object.spec != oldObject.spec")},
		Variables:        []admissionv1.Variable{grantVariable},
		Validations: []admissionv1.Validation{rule(v1alpha1.RuleNetworkPolicies,
			`object.spec.?ingress.orValue([]).all(r, has(r.from) && r.from.all(peer, !has(peer.ipBlock) && `+nearby+`)) &&
			object.spec.?egress.orValue([]).all(r, has(r.to) && r.to.all(peer, `+nearby+`)) || `+isAdmin,
			`'this NetworkPolicy reaches other tenants. Give every rule peers, use ipBlock only for egress, and have each `+
				`namespaceSelector match `+v1alpha1.TenantLabel+`: ' + `+ownTenant+` + ' or `+v1alpha1.StateLabel+`: exempt'`)},
	}}
}
