package policy

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// Restricts a Service's type and externalIPs, with which it could take a port of every node or anyone's address.

func services() Validating {
	refused := `object.spec.?externalIPs.orValue([]).filter(address,
		!(oldObject != null && address in oldObject.spec.?externalIPs.orValue([])) &&
		!(isIP(address) && ` + allowList(v1alpha1.RuleExternalIPs) + `.exists(block, cidr(block).containsIP(string(address)))))`
	return Validating{Name: "bulkhead-services", Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: governed(requests(onWrite, "", "services")),
		Variables:        []admissionv1.Variable{grantVariable},
		Validations: []admissionv1.Validation{
			oneOf(v1alpha1.RuleServiceTypes, "type", "object.spec.type", "oldObject != null && oldObject.spec.type == object.spec.type"),
			rule(v1alpha1.RuleExternalIPs, refused+".size() == 0",
				notAllowed(v1alpha1.RuleExternalIPs, "'the external IP ' + "+refused+".join(', ')")),
		},
	}}
}
