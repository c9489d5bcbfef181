package policy

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/grant"
)

// Restricts namespaces and namespaceSelector in required pod affinity and anti-affinity, with which a pod could find
// another tenant's pods or keep them off a node.

func podAffinityInTenant() admissionv1.Validation {
	const required = ".?requiredDuringSchedulingIgnoredDuringExecution.orValue([])"
	const absent = "!has(variables.spec.affinity) || !has(variables.spec.affinity.podAffinity) && !has(variables.spec.affinity.podAntiAffinity)"
	return unless(absent, rule(v1alpha1.RulePodAffinity,
		`(variables.spec.affinity.?podAffinity`+required+` + variables.spec.affinity.?podAntiAffinity`+required+`).all(term,
			term.?namespaces.orValue([]).all(name, name == request.namespace) &&
			(!has(term.namespaceSelector) || `+selectsOwnNamespaces("term.namespaceSelector")+`))`,
		`'required pod affinity may not look into other namespaces; remove namespaces and namespaceSelector' +
		(`+ownTenant+` == '' ? '' : ', or select `+v1alpha1.TenantLabel+`: ' + `+ownTenant+`)`))
}

var ownTenant = granted(grant.TenantKey)

// selectsOwnNamespaces holds if a label selector can match only this namespace, or those of its tenant.
func selectsOwnNamespaces(selector string) string {
	return fmt.Sprintf("(%s || %s != '' && %s)",
		pins(selector, corev1.LabelMetadataName, "[request.namespace]"), ownTenant, pins(selector, v1alpha1.TenantLabel, "["+ownTenant+"]"))
}

// pins holds if a label selector requires a label to have one of some values.
func pins(selector, key, values string) string {
	return fmt.Sprintf(`(%[1]s.?matchLabels[?%[2]s].orValue('') in %[3]s || %[1]s.?matchExpressions.orValue([]).exists(e,
		e.key == %[2]s && e.operator == 'In' && e.values.all(value, value in %[3]s)))`, selector, quote(key), values)
}
