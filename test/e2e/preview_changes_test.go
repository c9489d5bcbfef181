//go:build cluster

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/plan/preview"
)

func TestPreviewNamesAddOnsClashesAndAPoolsUsers(t *testing.T) {
	t.Parallel()
	c := privateCluster(t)
	const rbac, pools = "rbac.authorization.k8s.io/v1", "pools: {allowed: [shared], default: [shared]}"
	c.kubectl(t, "create", "clusterrolebinding", "auditors", "--clusterrole=bulkhead:auditor", "--user=audrey")
	c.apply(t, ours(t, "Pool", "shared", "nodeSelector: {pool: shared}"), ours(t, "Pool", "spare", "nodeSelector: {pool: spare}"))
	c.choose(t, "enforce: default-1.0-0", "Enforced")
	c.tenantWithNamespace(t, "oil", pools)
	must(t, c.admin.Create(t.Context(), namespace("certs", enforceLevel, "baseline")))
	c.awaitState(t, "certs", v1alpha1.NamespaceOpen)

	// The operator's pod is parked, so its Service leads nowhere, and the API server calls nobody.
	const service = "{namespace: certs, name: operator}"
	c.apply(t,
		workload(t, "Deployment", pod(t, "oil", "web", "")),
		workload(t, "Deployment", pod(t, "certs", "operator", parked+", automountServiceAccountToken: true")),
		object(t, "v1", "Service", "certs", "operator", "spec: {selector: {app: operator}, ports: [{port: 443, targetPort: 9443}]}"),
		object(t, rbac, "ClusterRoleBinding", "", "operator",
			"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, namespace: certs, name: default}]"),
		object(t, "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", "certs",
			"webhooks: [{name: certs.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: "+service+"}}]"),
		object(t, "apiregistration.k8s.io/v1", "APIService", "", "v1.certs.example.com",
			"spec: {group: certs.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: "+service+"}"))
	c.awaitScheduled(t, "oil", "web")
	cutOff := func(g gap) (names []string) {
		for _, connection := range g.Connections {
			names = append(names, connection.Kind+" "+connection.Name)
		}
		return names
	}
	asAuditor := func(args ...string) gap { return c.preview(t, append(args, "--as", "audrey")...) }

	t.Log("The whole cluster.")
	all := asAuditor("multitenant-1.1-0")
	must(t, errors.Join(same(all.Uncompared, nil), same(cutOff(all), []string{"APIService v1.certs.example.com", "Deployment operator", "ValidatingWebhookConfiguration certs"})))
	must(t, same(all.Relabelled.Examples, []string{`Namespace certs: the label ` + enforceLevel + ` would be "restricted", not "baseline"`}))

	t.Log("One tenant, or one namespace.")
	one := asAuditor("teams-1.0-0", "--tenant", "oil")
	must(t, errors.Join(same(one.Changed.Examples, []string{"Namespace oil"}), same(one.LostTraffic.Count, 2), same(cutOff(one), nil)))
	must(t, same(asAuditor("teams-1.0-0", "-n", "oil").Preview, one.Preview))
	must(t, says(c.Run(t.Context(), "", "bulkhead", "profile", "preview", "teams-1.0-0", "-n", "oli").Stderr, "no namespace", "oli"))

	t.Log("The ways out, from files.")
	with := func(spec string) gap {
		return asAuditor("multitenant-1.1-0", "-f", writeManifest(t, ours(t, "SecurityProfileSelector", v1alpha1.SelectorName, spec)))
	}
	must(t, same(cutOff(with("exemptNamespaces: [certs]")), nil))
	must(t, same(cutOff(with("openings: [{namespaces: [certs], to: {apiServer: true}}, {namespaces: [certs], from: {cidr: 0.0.0.0/0}, ports: [9443]}]")), nil))
	must(t, same(len(cutOff(with("openings: [{namespaces: [certs], to: {apiServer: true}}, {namespaces: [certs], from: {cidr: 0.0.0.0/0}, ports: [443]}]"))), 2))

	t.Log("A namespace that joins a tenant, whose quota is too small for both.")
	joined := asAuditor("-f", writeManifest(t, ours(t, "Tenant", "oil", "owners: [{kind: User, name: oil-owner}], quota: {hard: {count/deployments.apps: 1}}, "+pools),
		object(t, "v1", "Namespace", "", "certs", "metadata: {labels: {"+v1alpha1.TenantLabel+": oil}}")))
	must(t, same(joined.Clashes.Count, 1))
	must(t, says(joined.Clashes.Examples[0], "Tenant oil: it uses 2 of count/deployments.apps, and its quota is 1"))

	t.Log("Pools.")
	deleted := asAuditor("--delete-pool", "shared", "--delete-pool", "spare")
	must(t, same(deleted.Pools, []preview.PoolUsers{
		{Pool: "shared", Tenants: []string{"oil"}, Namespaces: []string{"oil"}, Workloads: []string{"Deployment oil/web"}}, {Pool: "spare"},
	}))
	must(t, errors.Join(same(deleted.RefusedWorkloads.Count, 1), says(c.Run(t.Context(), "", "bulkhead", "profile", "preview", "--delete-pool", "shard").Stderr, `no Pool "shard"`)))

	t.Log("The controller finds the same.")
	c.apply(t, ours(t, "SecurityProfileSelector", v1alpha1.SelectorName, "enforce: default-1.0-0, preview: multitenant-1.1-0"))
	eventually(t, func() error {
		return same(get[v1alpha1.SecurityProfile](t, c, "", "multitenant-1.1-0").Status.Preview, &all.Preview)
	})
}

// What the controller has written must not look like a change: neither whose a namespace is, nor where it found pods to be.
func TestPreviewOfWhatIsInForceChangesNothing(t *testing.T) {
	t.Parallel()
	c := privateCluster(t)
	must(t, c.admin.Create(t.Context(), &corev1.Node{ObjectMeta: named("", "elsewhere")}))
	// As under Calico, a pod's address is outside its node's range.
	stray := pod(t, "kube-system", "stray", "nodeName: elsewhere, automountServiceAccountToken: false")
	eventually(t, func() error { return c.admin.Create(t.Context(), stray) })
	stray.Status.PodIP, stray.Status.PodIPs = "203.0.113.7", []corev1.PodIP{{IP: "203.0.113.7"}}
	must(t, c.admin.Status().Update(t.Context(), stray))
	c.choose(t, "enforce: multitenant-1.1-0", "Enforced")
	c.tenantWithNamespace(t, "oil", "members: [{kind: User, name: dave, role: developer}]")
	must(t, says(fmt.Sprint(get[corev1.Namespace](t, c, "", "oil").Annotations), "203.0.0.0/16", "dave"))

	eventually(t, func() error {
		nothing := c.preview(t, "multitenant-1.1-0")
		return same(slices.Concat(nothing.Added.Examples, nothing.Changed.Examples, nothing.Removed.Examples), nil)
	})
}
