package policy

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/grant"
)

// ControlPlaneKey is the label, and the taint, of control-plane nodes.
const ControlPlaneKey = "node-role.kubernetes.io/control-plane"

// The taint keeps pods off the control plane. Where a node lacks it, or a pod could tolerate it, this rule is in force
// and has every affinity term exclude the label.

const (
	notControlPlane    = `{'key': '` + ControlPlaneKey + `', 'operator': 'DoesNotExist'}`
	avoidsControlPlane = `variables.terms.size() > 0 && variables.terms.all(term,
		term.exists(e, e.key == '` + ControlPlaneKey + `' && e.operator == 'DoesNotExist'))`
)

var needsControlPlaneAffinity = "(" + inForce(v1alpha1.RuleControlPlaneNodes) + " || " + inForce(grant.AvoidControlPlane) + ") && !(" + avoidsControlPlane + ")"

func offControlPlane() admissionv1.Validation {
	return rule(v1alpha1.RuleControlPlaneNodes,
		"variables.template || "+avoidsControlPlane,
		`'a pod of a tenant must keep off control-plane nodes: every node affinity term needs `+ControlPlaneKey+` DoesNotExist'`)
}
