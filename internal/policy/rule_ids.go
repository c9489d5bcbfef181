package policy

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/grant"
)

// Restricts the annotation bulkhead.dev/ids, and runAsUser, runAsGroup, fsGroup and supplementalGroups. A pod with an
// ID outside its user namespace would stay in ContainerCreating.

var idVariables = []admissionv1.Variable{
	// How many IDs the pod has wherever it lands.
	variable("sureIDs", fmt.Sprintf(`variables.poolIDs.size() == 0 || variables.candidates.size() == 0 ? %d :
		!variables.exact ? variables.candidates.map(i, variables.poolIDs[i]).min() : variables.named ? %d : variables.exactIDs`, v1alpha1.DefaultIDsPerPod, anyIDs)),
}

func idsAnnotationOf(pod string) string {
	return fmt.Sprintf("string(%s.?metadata.?annotations[?'%s'].orValue('0'))", pod, v1alpha1.IDsAnnotation)
}

// availableIDs ends a refusal with how many IDs there are to be had.
var availableIDs = fmt.Sprintf(`(variables.poolIDs.size() == 0 ? 'namespace ' + request.namespace + ' has no pool with more than %d IDs per pod' :
	'the pools of namespace ' + request.namespace + ' give ' +
		%s.split(';').transformList(i, name, (!%[4]s || %[5]s.split(';')[i] == '0' ?
			string(variables.poolIDs[i]) : 'up to ' + %[5]s.split(';')[i]) + ' (' + name + ')').join(', ')) +
	(%[3]s == '' ? '' : ', and its tenant may have at most ' + %[3]s)`,
	v1alpha1.DefaultIDsPerPod, granted(grant.Key(v1alpha1.RulePools)), granted(grant.MaxIDsKey), hasExactPools, granted(grant.PoolExactIDsKey))

// enoughIDs holds without any rule in force: a pod that cannot have what it asks for would only fail later.
func enoughIDs() admissionv1.Validation {
	asked := idsAnnotationOf("variables.pod")
	return check(
		fmt.Sprintf("variables.askedIDs == 0 || variables.askedIDs <= variables.sureIDs || %s", isNode),
		fmt.Sprintf(`variables.askedIDs == 0 ? '' : 'annotation %s ' + (!%[2]s.matches('^[0-9]+$') ? 'must be a whole number, such as "1048576"' :
			'asks for more IDs than the ' + string(variables.sureIDs) + ' that the pod is sure to get: ' + %s) + ' [%s]'`,
			v1alpha1.IDsAnnotation, asked, availableIDs, v1alpha1.RulePools))
}

// contextsOf lists the security contexts of some containers.
func contextsOf(containers string) string {
	return containers + ".map(c, has(c.securityContext), c.securityContext)"
}

var everyContext = "(" + contextsOf("([variables.spec] + variables.containers)") + ")"

func idsInRange(contexts string) admissionv1.Validation {
	holds := "(" + contexts + `.all(c, (!has(c.runAsUser) || c.runAsUser < variables.sureIDs) && (!has(c.runAsGroup) || c.runAsGroup < variables.sureIDs) &&
		(!has(c.fsGroup) || c.fsGroup < variables.sureIDs) && (!has(c.supplementalGroups) || c.supplementalGroups.all(id, id < variables.sureIDs))) ||
		!variables.ownUsers)`
	beyond := contexts + `.map(c,
			(c.?runAsUser.orValue(0) < variables.sureIDs ? '' : 'runAsUser ' + string(c.runAsUser) + ', ') +
			(c.?runAsGroup.orValue(0) < variables.sureIDs ? '' : 'runAsGroup ' + string(c.runAsGroup) + ', ') +
			(c.?fsGroup.orValue(0) < variables.sureIDs ? '' : 'fsGroup ' + string(c.fsGroup) + ', ') +
			c.?supplementalGroups.orValue([]).filter(id, id >= variables.sureIDs).map(id, 'supplementalGroups ' + string(id) + ', ').join('')).join('')`
	return rule(v1alpha1.RuleUserNamespaces, holds, fmt.Sprintf(`%s ? '' :
		'the pod has the user IDs 0 to ' + string(variables.sureIDs - 1) + ', so it cannot start with ' + %s +
		'which lies beyond them. Use a lower ID' + (%s ? '' : ', set hostUsers: true') + ', or ask for more with the annotation %s: ' + %s`,
		holds, beyond, userNamespacesRequired, v1alpha1.IDsAnnotation, availableIDs))
}
