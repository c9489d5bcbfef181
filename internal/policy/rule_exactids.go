package policy

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/grant"
)

// Restricts what a pod asks of the ID proxy, by the annotations bulkhead.dev/ids and bulkhead.dev/id-range, and has it
// request those IDs, so that the scheduler and quotas count them.

// anyIDs is what a pod with a named range counts as asking for and getting. Only its node knows the number.
const anyIDs = 1 << 32

var hasExactPools = "(" + quote(grant.PoolExactIDsKey) + " in variables.grant)"

func rangeAnnotationOf(pod string) string {
	return fmt.Sprintf("%s.?metadata.?annotations[?'%s']", pod, v1alpha1.IDRangeAnnotation)
}

// askOf joins both annotations, to be compared.
func askOf(pod string) string {
	return fmt.Sprintf("(%s + '/' + string(%s.orValue('/')))", idsAnnotationOf(pod), rangeAnnotationOf(pod))
}

var exactPoolVariables = []admissionv1.Variable{
	variable("named", rangeAnnotationOf("variables.pod")+".hasValue()"),
	variable("rangeName", "string("+rangeAnnotationOf("variables.pod")+".orValue(''))"),
	// A request that is no number counts as more than any pool has.
	variable("askedIDs", fmt.Sprintf(`variables.named ? %d : %[2]s == '0' ? 0 : %[2]s.matches('^[0-9]{1,18}$') ? int(%[2]s) : 1000000000000000000`,
		anyIDs, idsAnnotationOf("variables.pod"))),
	// The positions of the pools in which the proxy would give the pod what it asks.
	variable("exactPools", fmt.Sprintf(`!%s || variables.askedIDs <= %d ? [] : variables.named ?
		%s.split(';').transformList(i, names, variables.rangeName != '' && variables.rangeName in names.split(','), i) :
		%s.split(';').transformList(i, most, int(most) >= variables.askedIDs, i)`,
		hasExactPools, v1alpha1.DefaultIDsPerPod, granted(grant.PoolIDRangesKey), granted(grant.PoolExactIDsKey))),
}

var exactVariables = []admissionv1.Variable{
	variable("exact", hasExactPools+` && variables.exactPools.size() > 0 && variables.ownUsers &&
		variables.candidates.size() > 0 && variables.candidates.all(i, i in variables.exactPools)`),
	// A named range takes none of the proxy's own IDs. Requesting a few keeps its pod to the nodes where the proxy works.
	variable("exactIDs", fmt.Sprintf("variables.named ? %[1]d : (variables.askedIDs + %[1]d - 1) / %[1]d * %[1]d", v1alpha1.DefaultIDsPerPod)),
}

func grantedRange() admissionv1.Validation {
	names := items(granted(grant.PoolIDRangesKey) + ".replace(';', ',')")
	return check(
		fmt.Sprintf("!variables.named || %s || variables.exact && %s == '0'", isNode, idsAnnotationOf("variables.pod")),
		fmt.Sprintf(`!variables.named ? '' : 'annotation %[1]s ' + (%[2]s != '0' ? 'cannot go with %[3]s; remove one' :
			variables.exactPools.size() > 0 ? 'needs a user namespace, and only pools that have the range; remove hostUsers and nodeSelector' :
			'names a range that is not granted to namespace ' + request.namespace + ', which has ' +
				(%[4]s.size() == 0 ? 'none; an admin grants one in spec.exactIDs.ranges of a Pool' : %[4]s.join(', '))) + ' [%[5]s]'`,
			v1alpha1.IDRangeAnnotation, idsAnnotationOf("variables.pod"), v1alpha1.IDsAnnotation, names, v1alpha1.RulePools))
}

func noNamedRange() admissionv1.Validation {
	return unless("!variables.named", rule(v1alpha1.RuleIDRanges, "false",
		"'pods that share a range of IDs are not isolated from each other; remove the annotation "+v1alpha1.IDRangeAnnotation+", or ask an admin for an exception'"))
}

func exactIDsCounted() admissionv1.Validation {
	requested := func(containers string) string {
		return amountsOf(containers, v1alpha1.ResourceIDs) + ".map(amount, quantity(amount).asInteger()) == [variables.exactIDs]"
	}
	return check(
		fmt.Sprintf("!%s || (variables.exact && %s && %s || (variables.template || !variables.exact) && %s)",
			hasExactPools, requested("variables.containers"), requested("variables.spec.containers"), requestsNone(v1alpha1.ResourceIDs)),
		fmt.Sprintf("'a pod requests of %s what its annotation asks for; remove your own request, and it is added [%s]'", v1alpha1.ResourceIDs, v1alpha1.RulePools))
}

// askUnchanged holds under every profile: the proxy would act on a change when the pod's sandbox is next created.
func askUnchanged() admissionv1.Validation {
	return check(askOf("object")+" == "+askOf("oldObject"),
		fmt.Sprintf("'the annotations %s and %s cannot change; create a new pod [%s]'", v1alpha1.IDsAnnotation, v1alpha1.IDRangeAnnotation, v1alpha1.RulePools))
}
