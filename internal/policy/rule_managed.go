package policy

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// managedObjects keeps tenants from changing or imitating what Bulkhead put in their namespaces. Whoever has the right
// across the cluster gets through, which covers namespace teardown, garbage collection and quota status.
func managedObjects() Validating {
	everything := requests([]admissionv1.OperationType{admissionv1.Create, admissionv1.Update, admissionv1.Delete}, "*", "*/*")
	everything.Scope = new(admissionv1.NamespacedScope)
	match := governed(everything)
	match.ObjectSelector = hasLabel(v1alpha1.SourceKindLabel)
	return Validating{Name: "bulkhead-managed-objects", Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: match,
		MatchConditions:  []admissionv1.MatchCondition{condition("not-the-controller-or-a-node", "!("+isController+" || "+isNode+")")},
		Validations: []admissionv1.Validation{check(
			mayClusterWide("request.operation.lowerAscii()")+" || request.operation == 'UPDATE' && "+mayClusterWide("'patch'"),
			`'Bulkhead manages this ' + request.kind.kind + ', as its label `+v1alpha1.SourceKindLabel+
				` shows; add an object of your own without that label, or ask an admin to change its source'`)},
	}}
}

// Shipped returns the policy that keeps shipped profiles and rules as they are. It matches only Bulkhead's kinds, and
// comes with the installation.
func Shipped() Validating {
	label := ".metadata.?labels[?" + quote(v1alpha1.ShippedLabel) + "].hasValue()"
	return Validating{Name: "bulkhead-shipped-profiles", Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			ResourceRules: []admissionv1.NamedRuleWithOperations{requests(onUpdate, v1alpha1.Group,
				"securityprofiles", "bootstrappolicies", "clustertemplates", "namespacetemplates", "workloadpolicies")},
			ObjectSelector: hasLabel(v1alpha1.ShippedLabel),
		},
		Validations: []admissionv1.Validation{check(
			"!oldObject"+label+" || object"+label+" && object.spec == oldObject.spec",
			`object.metadata.name + ' is shipped with Bulkhead and cannot change; make your own with bulkhead profile copy'`)},
	}}
}

func hasLabel(key string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: metav1.LabelSelectorOpExists}}}
}
