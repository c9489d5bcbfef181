//go:build cluster

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	psa "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/admission/grant"
	"bulkhead.dev/bulkhead/internal/cluster/install"
	"bulkhead.dev/bulkhead/internal/cluster/uninstall"
	"bulkhead.dev/bulkhead/internal/object/manifest"
	"bulkhead.dev/bulkhead/internal/plan/inventory"
)

func TestHelmInstallsTheSameObjects(t *testing.T) {
	t.Parallel()
	c := bareCluster(t)
	helm := func(args ...string) string {
		return c.succeed(t, "", c.program(t, "helm"), append(args, "bulkhead", "charts/bulkhead", "--set", "image=localhost/bulkhead:1,imagePullSecrets[0].name=pull")...)
	}
	byID := func(text string) map[string]any {
		objects, err := manifest.Parse("output", []byte(text))
		must(t, err)
		all := map[string]any{}
		for _, o := range objects {
			if noted, ok := o.GetAnnotations()["bulkhead.dev/settings"]; ok { // Helm leaves out what is null
				var settings install.Settings
				must(t, json.Unmarshal([]byte(noted), &settings))
				all["settings"] = fmt.Sprint(settings.Image, settings.ImagePullSecrets, settings.HasAgent(), settings.Controller.Replicas)
				o.SetAnnotations(nil)
			}
			all[inventory.IDOf(o).String()] = o.Object
		}
		return all
	}
	must(t, same(byID(helm("template", "--include-crds")), byID(c.bulkhead(t, "install", "--dry-run", "--image", "localhost/bulkhead:1", "--image-pull-secret", "pull"))))

	helm("install")
	c.startController(t)
	c.withExamples(t)
	helm("upgrade")
	c.helmUpgradesKeepChoices(t)
	c.uninstall(t)
	c.succeed(t, "", c.program(t, "helm"), "uninstall", "bulkhead")
	must(t, c.as(t, "oil-owner").Create(t.Context(), pod(t, "oil-dev", "p", ""), client.DryRunAll))
}

func TestControllerRunsInPodsWithFewRights(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	for _, request := range []string{"get secrets -A", "delete pods -A", "create pods -n kube-system", "delete namespaces", "update bhtenant", "escalate clusterroles", "impersonate users"} {
		must(t, same(strings.TrimSpace(c.Run(t.Context(), "", "kubectl", strings.Fields("auth can-i --as "+v1alpha1.ControllerUser+" "+request)...).Stdout), "no"))
	}
	c.needRealNodes(t)
	deployment := get[appsv1.Deployment](t, c, v1alpha1.SystemNamespace, v1alpha1.ControllerServiceAccount)
	must(t, same(deployment.Status.ReadyReplicas, 2))

	must(t, c.admin.Create(t.Context(), namespace("infra-restricted", "pod-security.kubernetes.io/enforce", "restricted")))
	c.awaitState(t, "infra-restricted", v1alpha1.NamespaceExempt)
	copied := &corev1.Pod{ObjectMeta: named("infra-restricted", "controller"), Spec: deployment.Spec.Template.Spec}
	copied.Spec.ServiceAccountName, copied.Spec.DeprecatedServiceAccount = "", ""
	must(t, c.admin.Create(t.Context(), copied, client.DryRunAll))
}

func (c *cluster) readinessFollowsTheCaches(t *testing.T) {
	address := freeAddress(t)
	c.startController(t, "--health-bind-address", address)
	c.tenant(t, "witness", "") // its caches have all filled
	answers := func(path, want string) { eventually(t, func() error { return says(fetch(address, path), want) }) }
	answers("/readyz?verbose", "[+]caches ok")
	must(t, c.Manage(t.Context(), "stop", "kube-apiserver", "--kill").Err)
	answers("/readyz/caches", "has had no watch")
	answers("/healthz", "ok")
	must(t, c.Manage(t.Context(), "start", "kube-apiserver").Err)
	answers("/readyz?verbose", "[+]caches ok")
}

func TestUninstall(t *testing.T) {
	t.Parallel()
	c := privateCluster(t)
	must(t, c.admin.Create(t.Context(), namespace("own-level", "pod-security.kubernetes.io/enforce", "baseline")))
	c.withExamples(t).grantController(t, "persistentvolumeclaims")
	sea := c.tenantWithNamespace(t, "sea", "quota: {hard: {pods: 9}}, userNamespaces: {nestedContainers: [sea]}")
	c.autoApply(t, "data", `objects: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, `+claimSpec("fast")+`}]`)
	c.awaitRule(t, "data", v1alpha1.RuleEnforced)
	must(t, c.admin.Create(t.Context(), namespace("orphan", v1alpha1.TenantLabel, "nobody")))
	c.awaitState(t, "orphan", v1alpha1.NamespaceClosed)
	owner, running := c.as(t, "oil-owner"), pod(t, "oil-dev", "running", "")
	must(t, owner.Create(t.Context(), running))
	policy := &networkingv1.NetworkPolicy{ObjectMeta: named("oil-dev", "bulkhead-default-deny")}

	must(t, says(c.bulkhead(t, "uninstall", "--dry-run"), "It opens 1 closed namespaces", "orphan", "--purge removes those"))
	must(t, refusal(c.admin.Create(t.Context(), pod(t, "orphan", "p", "")), "is closed"))

	// At no moment is a good pod refused, or can an owner lift Pod Security.
	stop := keepTrying(t, func() error {
		return errors.Join(owner.Create(t.Context(), pod(t, "oil-dev", "good", ""), client.DryRunAll),
			refusal(sea.Create(t.Context(), pod(t, "sea", "bad", "hostPID: true"), client.DryRunAll), "forbidden"),
			refusal(liftPodSecurity(t, owner, "oil-dev"), "forbidden"))
	})
	saved, holders := filepath.Join(t.TempDir(), "saved.yaml"), c.followPodSecurity(t, "sea")
	must(t, says(c.bulkhead(t, "uninstall", "--yes", "--save-to", saved), "Bulkhead is uninstalled", saved))
	stop()
	// The attempts seldom hit the moment of a single write that would swap the two.
	must(t, same(holders(), []string{"privileged, with the stand-in", "restricted, with the stand-in", "restricted"}))

	must(t, errors.Join(c.exists(t, running), c.exists(t, policy), c.admin.Create(t.Context(), pod(t, "orphan", "p", ""))))
	must(t, owner.Create(t.Context(), pod(t, "oil-dev", "anywhere", "nodeSelector: {pool: platform}")))
	must(t, refusal(owner.Create(t.Context(), namespace("oil-more")), "forbidden"))
	must(t, refusal(owner.Create(t.Context(), pod(t, "oil-dev", "p", "hostPID: true")), "violates PodSecurity"))
	left := c.kubectl(t, "get", "-o", "name", "crd,ns,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings,"+c.mutatingKinds())
	must(t, same(regexp.MustCompile(`[^/\n]*bulkhead.*`).FindAllString(left, -1), []string{
		"bulkhead:developer", "bulkhead:developer-base", "bulkhead:owner", "bulkhead:owner-base", "bulkhead:owner-of-closed", "bulkhead:viewer", "bulkhead:viewer-base",
	}))
	must(t, same(strings.Contains(c.kubectl(t, "get", "ns", "-o", "jsonpath={..labels}{..annotations}"), "grant.bulkhead.dev"), false))
	must(t, says(c.bulkhead(t, "uninstall"), "not installed"))
	must(t, says(c.Run(t.Context(), "", "bulkhead", "status").Stderr, "Bulkhead is not installed"))

	t.Log("A new installation gives owners their roles back, but no way to lift Pod Security before there is a profile.")
	c.bulkhead(t, "install")
	eventually(t, func() error { return refusal(liftPodSecurity(t, owner, "oil-dev"), uninstall.Lock) })

	t.Log("With the saved objects it takes over what was left, and purging removes that.")
	c.startController(t)
	c.kubectl(t, "apply", "-f", saved)
	c.awaitSelector(t, v1alpha1.ConditionEnforced, "Enforced")
	c.awaitRule(t, "data", v1alpha1.RuleEnforced)
	c.awaitOpen(t, "sea", "sea")
	must(t, refusal(owner.Create(t.Context(), pod(t, "oil-dev", "p", "nodeSelector: {pool: platform}")), "[pools]"))
	must(t, says(c.uninstall(t, "--purge"), "PersistentVolumeClaim oil-dev/data"))
	eventually(t, func() error { return c.gone(t, policy) })
	must(t, errors.Join(c.exists(t, running), same(c.kubectl(t, "get", "quota", "-A", "-o", "name"), "")))
	must(t, same(c.podSecurityOf(t, "own-level", "oil-dev"), []string{"baseline:", ":"}))
	must(t, same(get[corev1.PersistentVolumeClaim](t, c, "oil-dev", "data").DeletionTimestamp, nil))
}

// followPodSecurity returns a function that gives each way in which a namespace has been held to a level since, up to
// the first without the policy that stands in for Pod Security.
func (c *cluster) followPodSecurity(t *testing.T, name string) func() []string {
	now := get[corev1.Namespace](t, c, "", name)
	changes, err := kubernetes.NewForConfigOrDie(c.config).CoreV1().Namespaces().Watch(t.Context(), metav1.SingleObject(now.ObjectMeta))
	must(t, err)
	return func() (holders []string) {
		defer changes.Stop()
		must(t, same(get[corev1.Namespace](t, c, "", name).Labels[grant.StandInLabel], ""))
		for ; now.Labels[grant.StandInLabel] != ""; now = (<-changes.ResultChan()).Object.(*corev1.Namespace) {
			holders = append(holders, now.Labels[psa.EnforceLevelLabel]+", with the stand-in")
		}
		return append(slices.Compact(holders), now.Labels[psa.EnforceLevelLabel])
	}
}

func (c *cluster) breakGlass(t *testing.T) {
	steps, term := commandsOf(t, "docs/operating.md", "## Switching enforcement off"), c.terminal(t)
	sea := c.tenantWithNamespace(t, "sea", "userNamespaces: {nestedContainers: [sea]}")
	c.kubectl(t, strings.Fields("--as gas-owner -n gas-dev create role labeller --verb patch --resource namespaces")...)
	c.kubectl(t, strings.Fields("--as gas-owner -n gas-dev create rolebinding labeller --role labeller --user gas-owner")...)
	term.enter(t, steps[0])
	create := func() error {
		return c.admin.Create(t.Context(), pod(t, "gas-dev", "p", "nodeSelector: {pool: oil-gpu}"), client.DryRunAll)
	}
	eventually(t, create)
	must(t, refusal(sea.Create(t.Context(), pod(t, "sea", "p", "hostPID: true")), "[pod-security]"))
	gas := c.as(t, "gas-owner")
	must(t, refusal(gas.Create(t.Context(), namespace("infra-gas")), "forbidden"))
	must(t, refusal(gas.Patch(t.Context(), namespace("gas-dev"), merge(t, "metadata: {labels: {bulkhead.dev/state: exempt}}")), uninstall.Lock))
	must(t, c.admin.Patch(t.Context(), namespace("gas-dev"), merge(t, "metadata: {labels: {bulkhead.dev/state: exempt}}")))

	c.bulkhead(t, "install")
	eventually(t, func() error { return refusal(create(), "[pools]") })
	eventually(t, func() error { return gas.Create(t.Context(), namespace("gas-2"), client.DryRunAll) })
	must(t, gas.Patch(t.Context(), namespace("gas-dev"), merge(t, "metadata: {labels: {name: gas-dev}}"), client.DryRunAll))
}

func TestBackupConvergesOnANewCluster(t *testing.T) {
	t.Parallel()
	steps := commandsOf(t, "docs/operating.md", "## Backup and restore")
	var backup []byte
	t.Run("old", func(t *testing.T) {
		c := privateCluster(t).withExamples(t)
		c.bulkhead(t, "profile", "copy", "multitenant-1.0-0", "ours-1.0-0")
		c.bulkhead(t, "profile", "use", "ours-1.0-0")
		c.tenantWithNamespace(t, "sea", "quota: {hard: {pods: 9}}")
		term := c.terminal(t)
		backup = []byte(term.enter(t, steps[0]+"cat backup.yaml"))
	})
	c := privateCluster(t)
	term := c.terminal(t)
	must(t, os.WriteFile(filepath.Join(term.dir, "backup.yaml"), backup, 0o600))
	term.enter(t, steps[1])
	c.awaitSelector(t, v1alpha1.ConditionEnforced, "Enforced", "ours-1.0-0")
	for tenant, name := range map[string]string{"oil": "oil-dev", "sea": "sea"} {
		c.awaitOpen(t, tenant, name)
		must(t, c.exists(t, &networkingv1.NetworkPolicy{ObjectMeta: named(name, "bulkhead-default-deny")}))
		eventually(t, func() error { return c.as(t, tenant+"-owner").Create(t.Context(), pod(t, name, "p", "")) })
	}
}

func (c *cluster) alertRulesNameServedMetrics(t *testing.T) {
	c.succeed(t, "", c.program(t, "promtool"), "check", "rules", "examples/monitoring/alerts.yaml")
	c.succeed(t, "", c.program(t, "promtool"), "test", "rules", "examples/monitoring/alerts_test.yaml")

	// A misspelt metric would never fire.
	address := freeAddress(t)
	c.startController(t, "--metrics-bind-address", address)
	rules, err := os.ReadFile(filepath.Join(root, "examples/monitoring/alerts.yaml"))
	must(t, err)
	for _, name := range regexp.MustCompile(`bulkhead_[a-z_]+`).FindAllString(string(rules), -1) {
		eventually(t, func() error {
			if !regexp.MustCompile(`(?m)^` + name + `[ {]`).MatchString(metrics(address)) {
				return fmt.Errorf("the controller serves no %s", name)
			}
			return nil
		})
	}
}
