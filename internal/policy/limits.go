package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/glob"
	"bulkhead.dev/bulkhead/internal/tenancy"
)

// Limits returns the policy that holds Tenants, Pools and the selector to the limits that no CRD can check, since they
// depend on other objects. It refuses only a step past a limit, so an object that is past one can still be changed.
//
// The controller does not rely on it: what gets by, as in a burst, is left out of force and says so in its status.
func Limits(headroom tenancy.Headroom) Validating {
	return Validating{Name: "bulkhead-limits", FailOpen: true, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{
			requests(onWrite, v1alpha1.Group, "tenants", "securityprofileselectors"), requests(onCreate, v1alpha1.Group, "pools"),
		}},
		Variables: []admissionv1.Variable{
			variable("poolsByIDs", poolsByIDs(headroom)),
			variable("matched", poolsMatchedBy("dyn(object)")),
			variable("saturated", saturated(headroom)),
			variable("overtaken", `request.kind.kind != 'Pool' ? [] : variables.saturated.filter(s,
				object.metadata.name.matches(s[1]) && (s[2] == '0' || dyn(object).spec.?idsPerPod.orValue(0) <= int(s[2]))).map(s, s[0])`),
		},
		Validations: []admissionv1.Validation{
			check(fmt.Sprintf("request.kind.kind == 'Pool' || variables.matched <= %d || oldObject != null && variables.matched <= %s",
				tenancy.MaxPools, poolsMatchedBy("dyn(oldObject)")),
				fmt.Sprintf("'spec.pools.allowed matches ' + string(variables.matched) + ' pools, and the limit is %d; narrow its patterns'", tenancy.MaxPools)),
			check("variables.overtaken.size() == 0",
				fmt.Sprintf("'spec.pools.allowed of ' + variables.overtaken[?0].orValue('') + ' would match more than the limit of %d pools; narrow its patterns, or name this pool otherwise'",
					tenancy.MaxPools)),
			check(fmt.Sprintf("request.kind.kind != 'Tenant' || %s - (oldObject == null ? 0 : %s) <= %d",
				entryBytes("dyn(object)"), entryBytes("dyn(oldObject)"), headroom.DirectoryBytes),
				quote(tenancy.DirectoryFull)),
		},
	}}
}

// poolsByIDs is a map from IDs per pod to names, one a line.
func poolsByIDs(headroom tenancy.Headroom) string {
	var entries []string
	for _, ids := range slices.Sorted(maps.Keys(headroom.PoolsByIDs)) {
		entries = append(entries, fmt.Sprintf("%d: %s", ids, quote(strings.Join(fitting(headroom.PoolsByIDs[ids], maxLiteralBytes/len(headroom.PoolsByIDs)), "\n"))))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

// saturated lists, for each who can use no further pool, its name, an expression for its patterns, and its most IDs.
func saturated(headroom tenancy.Headroom) string {
	var entries []string
	for _, s := range headroom.Saturated {
		who := "tenant " + s.Tenant
		if s.Tenant == "" {
			who = "the selector"
		}
		entries = append(entries, quoteList([]string{who, glob.Regexp(s.Allowed), fmt.Sprint(s.MaxIDs)}))
	}
	return "[" + strings.Join(fitting(entries, maxLiteralBytes), ", ") + "]"
}

// fitting returns as many of the first items as a literal of some size has room for.
func fitting(items []string, room int) []string {
	for i, item := range items {
		if room -= len(item) + len(", "); room < 0 {
			return items[:i]
		}
	}
	return items
}

func poolsMatchedBy(object string) string {
	return fmt.Sprintf(`variables.poolsByIDs.filter(ids, %[1]s.?spec.?pools.?allowed.orValue([]).size() > 0 &&
			ids <= %[1]s.spec.?userNamespaces.?maxIDsPerPod.orValue(ids))
		.map(ids, string(variables.poolsByIDs[ids]).findAll('(?m)^(' + %[1]s.spec.pools.allowed.join('|').replace('*', '.*') + ')$').size()).sum()`, object)
}

// entryBytes is what a tenant takes of the directory, but for the escapes in an odd name.
func entryBytes(tenant string) string {
	identity := func(kind string) int {
		return tenancy.OwnerOverhead + len(tenancy.Identity(v1alpha1.Owner{Kind: kind}))
	}
	return fmt.Sprintf(`(%[2]d + size(%[1]s.metadata.name) + size(%[1]s.spec.?namespacePrefix.orValue('')) +
		%[1]s.spec.?owners.orValue([]).map(o, size(%[1]s.metadata.name) + size(bytes(string(o.name))) +
			(o.kind == 'Group' ? %[3]d : o.kind == 'ServiceAccount' ? %[4]d + size(o.namespace) : %[5]d)).sum() +
		(%[1]s.spec.?namespaceMetadata.?labels.orValue([]) + %[1]s.spec.?namespaceMetadata.?annotations.orValue([])).map(key, size(key) + 1).sum())`,
		tenant, tenancy.EntryOverhead, identity("Group"), identity("ServiceAccount"), identity("User"))
}
