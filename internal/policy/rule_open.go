package policy

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/grant"
)

// namespaceOpen refuses every pod, whoever asks, until the controller has opened the namespace.
func namespaceOpen() admissionv1.Validation {
	return check(
		fmt.Sprintf(`namespaceObject.metadata.labels[?%s].orValue('') == '%s' &&
			namespaceObject.metadata.?annotations[?%s].orValue('') == '%s'`,
			quote(v1alpha1.StateLabel), v1alpha1.NamespaceOpen, quote(grant.VersionKey), grant.Version),
		fmt.Sprintf(`'namespace ' + request.namespace + ' is closed: ' + variables.grant[?%s].orValue(
			'Bulkhead has not given it its policies yet. Retry; if this lasts, ask an admin to run bulkhead status')`,
			quote(grant.ReasonKey)),
	)
}

// notCordoned refuses what would start something while the tenant is cordoned.
func notCordoned(starts string) admissionv1.Validation {
	return check(
		fmt.Sprintf("!(%s in variables.grant) || !(%s)", quote(grant.CordonedKey), starts),
		`'tenant ' + `+granted(grant.TenantKey)+` + ' is cordoned, so nothing new can start; an admin can unset its spec.cordoned'`,
	)
}
