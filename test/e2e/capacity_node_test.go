//go:build cluster

package e2e

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
)

// TestCapacityOfANodeWithFiveAddresses gives a real node a /29, and more pods than that.
func TestCapacityOfANodeWithFiveAddresses(t *testing.T) {
	t.Parallel()
	const node, conflist = "shared-1", "/etc/cni/net.d/10-pods.conflist"
	c := realCluster(t)
	onNode := func(command ...string) string {
		result := c.Manage(t.Context(), "exec", append([]string{node, "--"}, command...)...)
		must(t, result.Err)
		return strings.TrimSpace(result.Stdout)
	}
	onNode("sed", "-i", "s|/24|/29|", conflist)
	block := regexp.MustCompile(`[0-9.]+/29`).FindString(onNode("cat", conflist))
	must(t, c.admin.Patch(t.Context(), &corev1.Node{ObjectMeta: named("", node)}, merge(t, "spec: {podCIDR: "+block+", podCIDRs: ["+block+"]}")))

	// The kubelet admits a new pod only after those that it had, so once this one runs they have all been judged.
	restarts := 0
	restartKubelet := func() {
		restarts++
		// The node has a PID namespace of its own, so this is its kubelet and no other.
		pid := path.Base(path.Dir(onNode("sh", "-c", "grep -lsx kubelet /proc/[0-9]*/comm; true")))
		onNode("sh", "-c", "kill -KILL "+pid)
		witness := pod(t, "kube-system", fmt.Sprint("witness-", restarts), "hostNetwork: true, nodeSelector: {pool: shared}")
		must(t, c.admin.Create(t.Context(), witness))
		c.awaitRunning(t, witness.Namespace, witness.Name)
	}
	deploy := func(namespace, name string, replicas int, spec string) {
		deployment := workload(t, "Deployment", pod(t, namespace, name, spec))
		deployment.Object["spec"].(map[string]any)["replicas"] = int64(replicas)
		c.apply(t, deployment)
	}

	t.Log("Without Bulkhead the surplus hangs, and the command says so to a user who can only read.")
	deploy("default", "crowd", 7, "nodeSelector: {pool: shared}, terminationGracePeriodSeconds: 1")
	c.capacityAwaitPods(t, "default", "crowd", map[string]int{"Running on shared-1": 5, "Pending on shared-1": 2})
	c.kubectl(t, "create", "clusterrole", "reader", "--verb=list", "--resource=nodes,pods,daemonsets.apps,events")
	c.kubectl(t, "create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user=reader")
	const overcommitted = "exit 1: overcommitted, 5 pod IPs, maxPods 5, 2 stuck"
	eventually(t, func() error { return same(c.capacityOf(t, node, "", "--as", "reader"), overcommitted) })
	dump := c.kubectl(t, strings.Fields(audit.DumpCommand)[1:]...)
	must(t, same(c.capacityOf(t, node, dump, "-f", "-"), overcommitted))

	c.bulkhead(t, "install")
	c.startController(t)
	c.apply(t, ours(t, "Pool", "shared", "nodeSelector: {pool: shared}"))
	eventually(t, func() error {
		return says(fmt.Sprintf("%+v", get[v1alpha1.Pool](t, c, "", "shared").Status.Capacity),
			"Overcommitted:{Count:1", "StuckPods:{Count:2", "no IP addresses available in range set")
	})
	deploy("default", "crowd", 0, "nodeSelector: {pool: shared}, terminationGracePeriodSeconds: 1")
	c.capacityAwaitPods(t, "default", "crowd", nil)

	t.Log("With it, a DaemonSet and four pods use the five addresses, and the surplus is not scheduled.")
	c.apply(t,
		ours(t, "Pool", "shared", "nodeSelector: {pool: shared}, network: {cni: host-local}, capacity: {enforce: true}"),
		ours(t, "Pool", "platform", "nodeSelector: {pool: platform}, network: {cni: host-local, podCIDRMaskSize: 24}, capacity: {enforce: true}"),
		workload(t, "DaemonSet", pod(t, "kube-system", "logs", "nodeSelector: {pool: shared}")))
	c.choose(t, "enforce: multitenant-1.0-0", "Enforced")
	owner := c.tenantWithNamespace(t, "oil", "pools: {allowed: [shared, platform], default: [shared]}, quota: {hard: {requests.bulkhead.dev/pod-ip: '7'}}")
	c.capacityAwaitRequests(t, 1)
	c.capacityAwaitFigure(t, node, "4")
	deploy("oil", "web", 6, "")
	full := map[string]int{"Running on shared-1": 4, "Pending on ": 2}
	c.capacityAwaitPods(t, "oil", "web", full)
	c.awaitRunning(t, "kube-system", "logs")
	must(t, same(c.capacityOf(t, node, ""), "exit 0: right, 5 pod IPs, maxPods 5, 0 stuck"))

	t.Log("A pod that may go elsewhere does, and the tenant's quota caps its addresses.")
	either := "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: " +
		"[{matchExpressions: [{key: pool, operator: In, values: [shared, platform]}]}]}, " +
		"preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {matchExpressions: [{key: pool, operator: In, values: [shared]}]}}]}}"
	eventually(t, func() error { return owner.Create(t.Context(), pod(t, "oil", "seventh", either)) })
	must(t, same(c.awaitRunning(t, "oil", "seventh").Spec.NodeName, "platform-1"))
	eventually(t, func() error {
		return refusal(owner.Create(t.Context(), pod(t, "oil", "eighth", either), client.DryRunAll), "exceeded quota", v1alpha1.ResourcePodIP)
	})

	t.Log("A pod without the request does not take the figure below what others request, so a restart fails none.")
	late := pod(t, "kube-system", "late", "nodeSelector: {pool: shared}")
	must(t, c.admin.Create(t.Context(), late))
	eventually(t, func() error {
		return same(get[v1alpha1.Pool](t, c, "", "shared").Status.Capacity.StuckPods.Count, 1)
	})
	c.capacityAwaitFigure(t, node, "4")
	restartKubelet()
	must(t, same(c.capacityPods(t, "oil", "web"), full))
	must(t, c.admin.Delete(t.Context(), late))

	t.Log("Switched off, the node advertises for as long as a pod waits for it. After that too, a restart fails none.")
	c.apply(t, ours(t, "Pool", "shared", "nodeSelector: {pool: shared}"))
	c.capacityAwaitCondition(t, "Withdrawing", "delete the 2 unscheduled pods", "oil/web-")
	c.capacityAwaitFigure(t, node, "4")
	deploy("oil", "web", 4, "")
	c.capacityAwaitFigure(t, node, "none")
	c.capacityAwaitRequests(t, 0)
	restartKubelet()
	must(t, same(c.capacityPods(t, "oil", "web"), map[string]int{"Running on shared-1": 4}))
}

// capacityOf sums up what the command says of a node.
func (c *cluster) capacityOf(t *testing.T, node, stdin string, flags ...string) string {
	t.Helper()
	result := c.Run(t.Context(), stdin, "bulkhead", append([]string{"capacity", "-o", "json", "--node", node}, flags...)...)
	var report audit.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || report.Items[0].PodIPs == nil {
		return result.Stdout + result.Stderr
	}
	n := report.Items[0]
	return fmt.Sprintf("exit %d: %s, %d pod IPs, maxPods %d, %d stuck", result.Code, n.Verdict, *n.PodIPs, *n.MaxPods, len(n.StuckPods))
}

// capacityPods counts a workload's pods by phase and node.
func (c *cluster) capacityPods(t *testing.T, namespace, app string) map[string]int {
	t.Helper()
	var pods corev1.PodList
	must(t, c.admin.List(t.Context(), &pods, client.InNamespace(namespace), client.MatchingLabels{"app": app}))
	counts := map[string]int{}
	for _, p := range pods.Items {
		counts[fmt.Sprintf("%s on %s", p.Status.Phase, p.Spec.NodeName)]++
	}
	return counts
}

func (c *cluster) capacityAwaitPods(t *testing.T, namespace, app string, want map[string]int) {
	t.Helper()
	eventually(t, func() error { return same(c.capacityPods(t, namespace, app), want) })
}

// capacityAwaitFigure waits until a node advertises so many addresses, or "none".
func (c *cluster) capacityAwaitFigure(t *testing.T, name, want string) {
	t.Helper()
	eventually(t, func() error {
		status, got := get[corev1.Node](t, c, "", name).Status, []string{"none", "none"}
		for i, resources := range []corev1.ResourceList{status.Capacity, status.Allocatable} {
			if figure, found := resources[v1alpha1.ResourcePodIP]; found {
				got[i] = figure.String()
			}
		}
		return same(got, []string{want, want})
	})
}

// capacityAwaitRequests waits until admission has the new pods of the namespace oil request so many addresses.
func (c *cluster) capacityAwaitRequests(t *testing.T, want int) {
	t.Helper()
	eventually(t, func() error {
		p := pod(t, "oil", "trial", "")
		if err := c.admin.Create(t.Context(), p, client.DryRunAll); err != nil {
			return err
		}
		requested := p.Spec.Containers[0].Resources.Requests[v1alpha1.ResourcePodIP]
		return same(int(requested.Value()), want)
	})
}

func (c *cluster) capacityAwaitCondition(t *testing.T, reason string, parts ...string) {
	t.Helper()
	eventually(t, func() error {
		pool := get[v1alpha1.Pool](t, c, "", "shared")
		return condition(pool.Status.Conditions, pool.Generation, v1alpha1.ConditionPodIPsCounted, reason, parts...)
	})
}
