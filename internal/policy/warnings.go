package policy

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/grant"
)

// warnings tells what the defaults left undone. It is a policy of its own, since a mutation cannot warn and a binding
// cannot both warn and deny.
func warnings() Validating {
	pod := "(request.kind.kind == 'Pod' ? dyn(object) : " + templateOf("object") + ")"
	return Validating{Name: "bulkhead-warnings", Warn: true, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: governed(append([]admissionv1.NamedRuleWithOperations{requests(onCreate, "", "pods")}, workloadWrites...)...),
		MatchConditions: []admissionv1.MatchCondition{
			condition("host-users-unset", fmt.Sprintf("!has(%s.spec.hostUsers) && %s", pod, templateChanges)),
		},
		Variables: append(specVariables(pod, "true"), userNamespaceVariables...),
		Validations: []admissionv1.Validation{rule(v1alpha1.RuleUserNamespaces, "variables.ownUsers || "+userNamespacesRequired,
			`'the pod gets no user namespace, so its root is root on the host: ' + (variables.needsHostUsers != '' ? variables.needsHostUsers + ' rules one out' :
			'it mounts a claim, and the storage classes ' + `+granted(grant.UnsupportedStorageKey)+` + ' rule one out. If the claim has another class, set hostUsers: false')`)},
	}}
}
