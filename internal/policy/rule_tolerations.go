package policy

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/grant"
)

// Restricts tolerations, at creation and in updates, and adds those of the pools that a pod goes to.

var (
	// Admission plugins add these to any pod.
	ordinaryTaints = []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeMemoryPressure}
	// The DaemonSet controller adds these too. They would let any other pod onto a cordoned node.
	daemonTaints = []string{corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable, corev1.TaintNodeNetworkUnavailable}
	// The controller manager runs as itself unless each controller has an account.
	daemonSetControllers = []string{"system:serviceaccount:kube-system:daemon-set-controller", "system:kube-controller-manager"}
)

// tolerationsOf spells tolerations as the grant does: key=value:effect, with * for any value.
func tolerationsOf(spec string) string {
	return spec + `.?tolerations.orValue([]).map(t, string(t.?key.orValue('')) + '=' +
		(t.?operator.orValue('') in ['', 'Equal'] ? t.?value.orValue('') : '*') + ':' + t.?effect.orValue(''))`
}

func allowedTolerations() admissionv1.Validation {
	const key = "t.split('=')[0]"
	poolTolerations := "(',' + " + granted(grant.PoolTolerationsKey) + ".replace(';', ','))"
	refused := fmt.Sprintf(`variables.tolerations.filter(t, !(%[1]s in %[2]s ||
		%[3]s.contains(',' + t.split(':')[0] + ':') || %[3]s.contains(',' + %[1]s + '=*:') ||
		%[1]s in %[4]s && (request.userInfo.username in %[5]s || request.kind.kind == 'DaemonSet') ||
		!(%[1]s in ['', %[6]s]) && %[7]s))`,
		key, quoteList(ordinaryTaints), poolTolerations, quoteList(daemonTaints), quoteList(daemonSetControllers),
		quote(ControlPlaneKey), matchesAny(allowList(v1alpha1.RuleTolerations), key))
	listed := granted(grant.Key(v1alpha1.RuleTolerations))
	ordinary := "variables.spec.?tolerations.orValue([]).all(t, t.?key.orValue('') in " + quoteList(ordinaryTaints) + ")"
	return unless(ordinary, rule(v1alpha1.RuleTolerations, refused+".size() == 0",
		`'tolerating ' + `+refused+`.map(t, t.startsWith('=') ? 'every taint' : t.split(':')[0]).join(', ') +
		' is not allowed; remove it. A pod may tolerate only the taints of its pools, which is added for it' +
		(`+listed+` == '' ? '' : ', and ' + `+listed+`.replace(',', ', '))`))
}

// defaultTolerations adds, once each, the tolerations of the pools that the pod gets or names.
func defaultTolerations() string {
	return when(granted(grant.PoolTolerationsKey)+".contains('=') && variables.addedTolerations.size() > 0",
		ensure("object.spec.?tolerations", "/spec/tolerations", "[]")+` + variables.addedTolerations.map(t, `+
			add("'/spec/tolerations/-'", `{
				'key': t.split('=')[0],
				'operator': t.contains('=*') ? 'Exists' : 'Equal',
				'value': t.contains('=*') ? '' : t.split('=')[1].split(':')[0],
				'effect': t.split(':')[1]
			}`)+")")
}

var tolerationDefaultVariables = []admissionv1.Variable{
	variable("poolTolerations", granted(grant.PoolTolerationsKey)+`.split(';').transformList(i, tolerations,
		tolerations != '' && i in variables.candidates, tolerations).join(',').split(',')`),
	variable("ownTolerations", tolerationsOf("variables.spec")),
	variable("addedTolerations", `variables.poolTolerations.transformList(i, t,
		t != '' && variables.poolTolerations.indexOf(t) == i && !(t in variables.ownTolerations), t)`),
}
