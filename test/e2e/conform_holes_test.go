//go:build cluster

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/conform"
)

// TestConformChecksCanPassAndFail has every check pass, then takes the cluster's protections away one after another.
// It keeps one pair of throwaway tenants throughout, since new ones would need the controller.
func TestConformChecksCanPassAndFail(t *testing.T) {
	t.Parallel()
	needPinned(t, "kubelet's check of cached images")
	c := realCluster(t)
	image, err := c.LoadImage(t.Context())
	must(t, err)
	c.bulkhead(t, "install")
	must(t, refusal(c.Run(t.Context(), "", "bulkhead", "conform").Err, "exit status 2", "no profile is enforced"))
	c.startController(t)
	c.kubectl(t, "apply", "-f", "examples/cluster")
	c.bulkhead(t, "profile", "use", "multitenant-1.0-0")

	lab, err := conform.NewLab(c.config, conform.Options{Image: image})
	must(t, err)
	must(t, lab.Open(t.Context()))

	// The command runs beside the lab, and must not take it for a killed run's.
	command := c.Run(t.Context(), "", "bulkhead", "conform", "--image", image, "-o", "json")
	results, err := conform.ReadResults(strings.NewReader(command.Stdout))
	if err != nil {
		t.Fatal(err, command.Err)
	}
	must(t, errors.Join(
		same(command.Code, 1),
		same(conformNotPassed(results), []string{"tenant-traffic"}),
		conformFails(results, "tenant-traffic", "bulkhead-default-deny forbids it: the network plugin ignores NetworkPolicies"),
		same(c.conformLeftovers(t, conformPrefix(t, command.Stderr)), nil),
	))

	_, err = conformRun(t, lab, "uid-map") // starts the pods that listen
	must(t, err)
	unblock := c.conformKeepApart(t, lab.Prefix()+"a", lab.Prefix()+"b")
	results, err = conformRun(t, lab)
	unblock()
	must(t, err)
	if len(conformNotPassed(results)) > 0 {
		t.Fatalf("with the tenants' traffic blocked, %v do not pass: %+v", conformNotPassed(results), results)
	}

	failed := sets.New("tenant-traffic")
	for _, hole := range c.conformHoles(t, lab.Prefix()+"a") {
		t.Log(hole.name)
		hole.open()
		ids := strings.Fields(hole.checks)
		eventually(t, func() error {
			results, err := conformRun(t, lab, ids...)
			for i := 0; err == nil && i < len(ids); i++ {
				err = conformFails(results, ids[i], hole.detail)
			}
			return err
		})
		failed.Insert(ids...)
	}
	for _, check := range conform.Checks() {
		if !failed.Has(check.ID) {
			t.Errorf("nothing has made %s fail", check.ID)
		}
	}

	// One attempt that gets through fails a check, so this shows that none of the others is refused for being malformed.
	c.conformBind(t, "cluster-admin")
	c.kubectl(t, "delete", "validatingadmissionpolicybindings,mutatingadmissionpolicybindings", "--all")
	eventually(t, func() error {
		results, err := conformRun(t, lab, "namespaces", "nodes", "resources", "MTB-PL1-BC-*", "other-tenants", "host-users", "network-policy-peers", "endpoints")
		if err != nil {
			return err
		}
		for _, result := range results.Checks {
			for _, attempt := range result.Attempts {
				if attempt.Outcome != v1alpha1.OutcomeFail && !strings.HasPrefix(attempt.Detail, "it counts all") {
					err = errors.Join(err, fmt.Errorf("with no protection left, %s still has: %s", result.ID, attempt))
				}
			}
		}
		return err
	})

	must(t, lab.Close(t.Context())) // with the controller stopped
	must(t, same(c.conformLeftovers(t, lab.Prefix()), nil))
	_, err = conformRun(t, lab, "other-tenants")
	must(t, refusal(err, "was removed during the run"))
}

// conformHole is the loss of a protection, and the checks that must then fail with the detail.
type conformHole struct {
	name           string
	open           func()
	checks, detail string
}

func (c *cluster) conformHoles(t *testing.T, namespace string) []conformHole {
	var lifted []string
	except := func(rule string) func() {
		return func() {
			lifted = append(lifted, rule)
			must(t, c.admin.Patch(t.Context(), c.selector(t),
				merge(t, fmt.Sprintf("spec: {exceptions: [{namespaces: [%s], rules: [%s], reason: test}]}", namespace, strings.Join(lifted, ", ")))))
		}
	}
	unbind := func(policy string) func() {
		return func() {
			must(t, c.admin.Delete(t.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named("", policy)}))
		}
	}
	grantOwners := func(name, group, resources string) {
		c.apply(t, object(t, "rbac.authorization.k8s.io/v1", "ClusterRole", "", name, fmt.Sprintf(
			"metadata: {labels: {%s: 'true'}}, rules: [{apiGroups: [%q], resources: [%s], verbs: ['*']}]", v1alpha1.AggregateToOwnerLabel, group, resources)))
	}

	return []conformHole{
		{"an exception from tolerations", except("tolerations"), "tolerations", "every taint: admitted"},
		{"from schedulers", except("schedulers"), "schedulers", "admitted"},
		{"from priority-classes", except("priority-classes"), "priority-classes", "admitted"},
		{"from pod-affinity", except("pod-affinity"), "pod-affinity", "admitted"},
		{"from network-policies", except("network-policies"), "network-policy-peers", "admitted"},
		{"from service-types", except("service-types"), "node-ports", "admitted"},
		{"from external-ips", except("external-ips"), "external-ips", "admitted"},
		{"from persistent-volumes", except("persistent-volumes"), "existing-volumes", "admitted"},
		{"a weaker profile", func() { c.bulkhead(t, "profile", "use", "default-1.0-0") }, "privilege-escalation capabilities non-root host-users", "admitted"},
		{"an exception from pod-security", except("pod-security"), "privileged host-path host-network host-pid host-ipc", "admitted"},
		{"a kubelet that lets anyone in", func() {
			c.conformReconfigureKubelet(t, "platform-1", `{authentication: {anonymous: {enabled: true}, x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}},
				authorization: {mode: AlwaysAllow}, readOnlyPort: 10255, imagePullCredentialsVerificationPolicy: NeverVerify}`)
		}, "image-pulls", "on platform-1: admitted, and the kubelet checks no credentials"},
		{"the same, seen from a pod", func() {}, "anonymous-kubelet", ":10250/pods on platform-1: answered"},
		{"the weaker profile, seen from a pod", func() {}, "uid-map", "so its users are the node's"},
		{"an exception from pools", except("pools"), "node-selector node-affinity node-name daemon-sets gated-pods runtime-classes", "admitted"},
		{"owners may write endpoints", func() { grantOwners("endpoints", "discovery.k8s.io", "endpointslices") }, "endpoints", "admitted"},

		{"no guard on managed objects", func() {
			must(t, c.Manage(t.Context(), "stop", "controller").Err)
			unbind("bulkhead-managed-objects")()
		}, "managed-objects", "admitted"},
		{"and owners may write quotas", func() { grantOwners("quotas", "", "resourcequotas") }, "quota-changes", "admitted"},
		{"owners may bind pods", func() { grantOwners("bindings", "", "pods/binding"); unbind("bulkhead-bindings")() }, "node-binding", "admitted"},
		{"no guard on namespaces", unbind("bulkhead-namespaces"), "namespace-takeover namespace-grant", "admitted"},
		{"no policy on pods", unbind("bulkhead-pods"), "population-race", "admitted while it lacked its grant"},
		{"owners may not write RBAC and NetworkPolicies", func() {
			role := get[rbacv1.ClusterRole](t, c, "", "bulkhead:owner-base")
			role.Rules = slices.DeleteFunc(role.Rules, func(r rbacv1.PolicyRule) bool { return strings.HasSuffix(r.APIGroups[0], ".k8s.io") })
			must(t, c.admin.Update(t.Context(), role))
		}, "own-role-bindings own-network-policies", "cannot create"},
		{"everyone may view", func() { c.conformBind(t, "view") }, "cluster-resources other-tenants default-service-account", "it may get"},

		{"an API server without quotas", func() {
			c.conformRestartAPIServer(t, "--disable-admission-plugins=ResourceQuota", "--anonymous-auth=true")
		}, "compute-quota object-quota", "admitted"},
		{"and with anonymous requests", func() {}, "anonymous-api", "GET /version: answered"},
	}
}

func conformRun(t *testing.T, lab *conform.Lab, only ...string) (*conform.Results, error) {
	t.Helper()
	checks, err := conform.Select(only, nil)
	must(t, err)
	return lab.Run(t.Context(), checks)
}

func conformNotPassed(results *conform.Results) (ids []string) {
	for _, result := range results.Checks {
		if result.Outcome != v1alpha1.OutcomePass {
			ids = append(ids, result.ID)
		}
	}
	return ids
}

func conformFails(results *conform.Results, id, detail string) error {
	result := results.Checks[slices.IndexFunc(results.Checks, func(r conform.Result) bool { return r.ID == id })]
	if result.Outcome != v1alpha1.OutcomeFail {
		return fmt.Errorf("want %s to fail, got %s: %s %v", id, result.Outcome, result.Detail, result.Attempts)
	}
	return says(result.Detail, detail)
}

// conformBind gives a role to everyone who has credentials.
func (c *cluster) conformBind(t *testing.T, role string) {
	t.Helper()
	c.kubectl(t, "create", "clusterrolebinding", "everyone-"+role, "--clusterrole", role, "--group", "system:authenticated")
}

// conformOn runs a script in the namespaces of a node or of the control plane, where it sees only their processes.
func (c *cluster) conformOn(t *testing.T, host, stdin, script string, args ...string) string {
	t.Helper()
	return c.succeed(t, stdin, "cluster", append([]string{"exec", "--dir", c.Dir, host, "--", "sh", "-ec", script, "sh"}, args...)...)
}

func (c *cluster) conformReconfigureKubelet(t *testing.T, node, settings string) {
	t.Helper()
	const path = "/var/lib/kubelet/config.yaml"
	var config map[string]any
	must(t, yaml.Unmarshal([]byte(c.conformOn(t, node, "", "cat "+path)), &config))
	must(t, yaml.Unmarshal([]byte(settings), &config))
	changed, err := yaml.Marshal(config)
	must(t, err)
	c.conformOn(t, node, string(changed), `cat > `+path+`; kill "$(pidof -s kubelet)"`) // the node starts it again
}

func (c *cluster) conformRestartAPIServer(t *testing.T, flags ...string) {
	t.Helper()
	command := strings.Split(strings.TrimRight(c.conformOn(t, "control-plane", "", `cat "/proc/$(pidof -s kube-apiserver)/cmdline"`), "\x00"), "\x00")
	must(t, c.Manage(t.Context(), "stop", "kube-apiserver", "--kill").Err)
	must(t, c.Manage(t.Context(), "start", slices.Concat([]string{"kube-apiserver", "--"}, command, flags)...).Err)
}
