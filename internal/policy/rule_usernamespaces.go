package policy

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/grant"
)

// Sets and restricts hostUsers.

var userNamespaceVariables = []admissionv1.Variable{
	// Why the pod cannot work in a user namespace, if it cannot.
	variable("needsHostUsers", `
		variables.spec.?hostNetwork.orValue(false) ? 'hostNetwork' :
		variables.spec.?hostPID.orValue(false) ? 'hostPID' :
		variables.spec.?hostIPC.orValue(false) ? 'hostIPC' :
		variables.spec.?os.?name.orValue('') == 'windows' || variables.nodeSelector[?'kubernetes.io/os'].orValue('') == 'windows' ? 'Windows' :
		variables.spec.?volumes.orValue([]).exists(v, has(v.nfs)) ? 'an NFS volume' :
		variables.spec.containers.exists(c, has(c.volumeDevices)) ||
			variables.spec.?initContainers.orValue([]).exists(c, has(c.volumeDevices)) ? 'volumeDevices' : ''`),
}

func defaultHostUsers() string {
	return when(inForce(v1alpha1.RuleUserNamespaces)+` && !has(object.spec.hostUsers) && variables.needsHostUsers == ''`,
		"["+add("'/spec/hostUsers'", "false")+"]")
}

func inUserNamespace() admissionv1.Validation {
	return rule(v1alpha1.RuleUserNamespaces,
		fmt.Sprintf(`%s != '%s' || !variables.spec.?hostUsers.orValue(!variables.template) && variables.needsHostUsers == ''`,
			granted(grant.Key(v1alpha1.RuleUserNamespaces)), v1alpha1.UserNamespacesRequire),
		`'pods here must run in a user namespace, which ' + (variables.needsHostUsers == '' ? 'hostUsers: true' : variables.needsHostUsers) +
		' rules out; remove it, or ask an admin for an exception'`)
}
