package policy

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// Restricts an Ingress's class and hosts.

// hostsOf lists an Ingress's hosts, with * where it takes the requests for any host.
func hostsOf(ingress string) string {
	return `(` + ingress + `.spec.?rules.orValue([{}]).map(r, string(r.?host.orValue('*'))) +
		(has(` + ingress + `.spec.defaultBackend) ? ['*'] : []) +
		` + items(ingress+`.spec.?tls.orValue([]).map(t, t.?hosts.orValue([]).join(',')).join(',')`) + `)`
}

func ingresses() Validating {
	const id = v1alpha1.RuleIngressHosts
	return Validating{Name: "bulkhead-ingresses", Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: governed(requests(onWrite, "networking.k8s.io", "ingresses")),
		Variables: []admissionv1.Variable{
			grantVariable,
			variable("oldHosts", "oldObject == null ? [] : "+hostsOf("dyn(oldObject)")),
			variable("refused", hostsOf("dyn(object)")+`.filter(host, !(host in variables.oldHosts) &&
				!`+allowList(id)+`.exists(domain, host == domain || host.endsWith('.' + domain)))`),
		},
		Validations: []admissionv1.Validation{
			allowedClass(v1alpha1.RuleIngressClasses, ingressClassAnnotation, "ingressClassName"),
			// Controllers differ on which of the two they go by.
			rule(v1alpha1.RuleIngressClasses,
				`object.spec.?ingressClassName.orValue('') in ['', `+classOf("object", ingressClassAnnotation, "ingressClassName")+`]`,
				`'ingressClassName and the annotation `+ingressClassAnnotation+` differ; remove the annotation'`),
			rule(id, "variables.refused.size() == 0", notAllowed(id,
				`'serving ' + variables.refused.map(host, host == '*' ? 'any host (defaultBackend, or a rule without host)' : host).join(', ')`)),
		},
	}}
}
