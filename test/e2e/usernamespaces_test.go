//go:build cluster

package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/admission/grant"
	"bulkhead.dev/bulkhead/internal/object/scheme"
)

type warningLog struct{ strings.Builder }

func (w *warningLog) HandleWarningHeader(_ int, _, text string) { w.WriteString(text + "\n") }

// tryOut creates an object as a dry run, and returns the warnings.
func (c *cluster) tryOut(t *testing.T, o client.Object) (string, error) {
	t.Helper()
	config, warnings := rest.CopyConfig(c.config), &warningLog{}
	config.WarningHandler = warnings
	warned, err := client.New(config, client.Options{Scheme: scheme.Scheme, Mapper: c.admin.RESTMapper()})
	must(t, err)
	err = warned.Create(t.Context(), o, client.DryRunAll)
	return warnings.String(), err
}

// impose enforces a profile with one WorkloadPolicy.
func (c *cluster) impose(t *testing.T, name, policy string) {
	t.Helper()
	c.apply(t, ours(t, "WorkloadPolicy", name, policy), ours(t, "SecurityProfile", name+"-1.0-0", "rules: [{kind: WorkloadPolicy, name: "+name+"}]"))
	c.choose(t, "enforce: "+name+"-1.0-0", "Enforced")
}

func (c *cluster) awaitGrant(t *testing.T, namespace, key, want string) {
	t.Helper()
	eventually(t, func() error { return same(get[corev1.Namespace](t, c, "", namespace).Annotations[key], want) })
}

func claimSpec(class string) string {
	return "spec: {storageClassName: " + class + ", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
}

func TestUserNamespaceModes(t *testing.T) {
	t.Parallel()
	c := privateCluster(t)
	for _, name := range []string{"runc", "runsc", "kata"} {
		c.apply(t, object(t, "node.k8s.io/v1", "RuntimeClass", "", name, "handler: "+name))
	}
	c.apply(t, object(t, "v1", "Node", "", "sandboxes", ""))
	c.kubectl(t, "patch", "node", "sandboxes", "--subresource=status", "--type=merge", "-p",
		`{"status": {"runtimeHandlers": [{"name": "runsc"}, {"name": "runc", "features": {"userNamespaces": true}}]}}`)
	const lists = "unsupportedStorageClasses: [nfs-*], unsupportedRuntimeClasses: [kata]"
	ephemeral := func(class string) string {
		return "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {" + claimSpec(class) + "}}}]"
	}
	const claim = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"
	ruledOut := map[string]string{
		"hostNetwork: true": "hostNetwork",
		"hostPID: true":     "hostPID",
		"hostIPC: true":     "hostIPC",
		"os: {name: windows}, securityContext: null, containers: [{name: main, image: x, securityContext: null}]": "Windows",
		"nodeSelector: {kubernetes.io/os: windows}":                                                               "Windows",
		"volumes: [{name: v, nfs: {server: s, path: /}}]":                                                         "an NFS volume",
		"volumes: [{name: v, hostPath: {path: /}}]":                                                               "a hostPath volume",
		claim + ", initContainers: [{name: i, image: x, volumeDevices: [{name: v, devicePath: /d}]}]":             "volumeDevices",
		"runtimeClassName: kata":  "the runtime class kata",
		"runtimeClassName: runsc": "the runtime class runsc",
		ephemeral("nfs-slow"):     "the storage class nfs-slow",
	}
	withClaims := func(class string) *unstructured.Unstructured {
		set := workload(t, "StatefulSet", pod(t, "default", "p", ""))
		claim := object(t, "v1", "PersistentVolumeClaim", "", "data", claimSpec(class))
		must(t, unstructured.SetNestedSlice(set.Object, []any{claim.Object}, "spec", "volumeClaimTemplates"))
		return set
	}
	isolated := func(t *testing.T, specs ...string) {
		t.Helper()
		for _, spec := range specs {
			p := pod(t, "default", "p", spec)
			warnings, err := c.tryOut(t, p)
			must(t, errors.Join(err, same(warnings, ""), same(p.Spec.HostUsers, new(false))))
			must(t, says(p.Spec.Affinity.String(), "Key:"+v1alpha1.UnfitNodeKey+",Operator:NotIn,Values:[unfit]"))
		}
	}

	t.Run("default", func(t *testing.T) {
		c.impose(t, "optional", "userNamespaces: {mode: default, "+lists+"}")
		c.awaitGrant(t, "default", grant.UnsupportedRuntimesKey, "kata,runsc")
		isolated(t, "", "runtimeClassName: runc", ephemeral("fast"), claim+", hostUsers: false")
		leftAlone := func(spec, reason string) {
			p := pod(t, "default", "p", spec)
			for _, o := range []client.Object{workload(t, "Deployment", p), workload(t, "CronJob", p), p} {
				warnings, err := c.tryOut(t, o)
				must(t, errors.Join(err, says(warnings, "gets no user namespace", reason)))
			}
			must(t, errors.Join(same(p.Spec.HostUsers, nil), same(p.Spec.Affinity, nil)))
		}
		for spec, reason := range ruledOut {
			leftAlone(spec, reason)
		}
		leftAlone(claim, "it mounts a claim, and the storage classes nfs-*")
		warnings, err := c.tryOut(t, withClaims("nfs-slow"))
		must(t, errors.Join(err, says(warnings, "the storage class nfs-slow")))

		warnings, err = c.tryOut(t, pod(t, "default", "p", "hostUsers: true, securityContext: {runAsUser: 70000}"))
		must(t, errors.Join(err, same(warnings, "")))
		_, err = c.tryOut(t, pod(t, "default", "p", "securityContext: {runAsUser: 70000}"))
		must(t, refusal(err, "runAsUser 70000", "set hostUsers: true"))
		_, err = c.tryOut(t, pod(t, "default", "p", "hostUsers: false, volumes: [{name: v, hostPath: {path: /}}]"))
		must(t, refusal(err, "a hostPath volume rules out a user namespace"))
	})

	t.Run("require", func(t *testing.T) {
		c.impose(t, "required", "userNamespaces: {mode: require, "+lists+"}")
		isolated(t, "", claim, ephemeral("fast"), "securityContext: {runAsNonRoot: false, runAsUser: 0}")
		ruledOut["hostUsers: true"] = "hostUsers: true"
		for spec, reason := range ruledOut {
			p := pod(t, "default", "p", spec)
			for _, o := range []client.Object{workload(t, "Deployment", p), p} {
				must(t, refusal(c.admin.Create(t.Context(), o, client.DryRunAll), "which "+reason+" rules out", "[user-namespaces]"))
			}
		}
		for class, parts := range map[string][]string{"fast": nil, "nfs-slow": {"the storage class nfs-slow rules out"}} {
			for _, o := range []client.Object{withClaims(class), object(t, "v1", "PersistentVolumeClaim", "default", "data", claimSpec(class))} {
				must(t, verdict(c.admin.Create(t.Context(), o, client.DryRunAll), parts...))
			}
		}
	})

	t.Run("mirror pods are known by who creates them", func(t *testing.T) {
		mirror := func() *corev1.Pod {
			p := pod(t, "default", "static", "nodeName: shared-1, automountServiceAccountToken: null, hostUsers: true")
			p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"}
			node := get[corev1.Node](t, c, "", "shared-1")
			must(t, controllerutil.SetControllerReference(node, p, scheme.Scheme, controllerutil.WithBlockOwnerDeletion(false)))
			return p
		}
		must(t, refusal(c.admin.Create(t.Context(), mirror(), client.DryRunAll), "[user-namespaces]"))
		shown := mirror()
		shown.Spec.HostUsers = nil
		must(t, c.as(t, "system:node:shared-1", "system:nodes").Create(t.Context(), shown, client.DryRunAll))
		must(t, errors.Join(same(shown.Spec.HostUsers, nil), same(shown.Spec.Affinity, nil)))
	})

	t.Run("root under restricted is a setting", func(t *testing.T) {
		needPinned(t, "the Pod Security")
		for allowed, parts := range map[bool][]string{true: nil, false: {"must not run as root"}} {
			c.impose(t, fmt.Sprint("root-", allowed), fmt.Sprintf("podSecurity: {level: restricted, version: v1.37}, userNamespaces: {mode: require, allowRoot: %t}", allowed))
			isolated(t, "")
			for _, context := range []string{"runAsNonRoot: null", "runAsUser: 0"} {
				must(t, verdict(c.admin.Create(t.Context(), pod(t, "default", "p", "securityContext: {"+context+"}"), client.DryRunAll), parts...))
			}
		}
	})
}

func TestIDsBeyondThePodsRangeAreRefused(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	owner := c.tenantWithNamespace(t, "ranges", "")
	hardened := "allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}"
	for _, spec := range []string{
		"securityContext: {runAsUser: %d}", "securityContext: {runAsGroup: %d}", "securityContext: {fsGroup: %d}", "securityContext: {supplementalGroups: [1, %d]}",
		"containers: [{name: main, image: x, securityContext: {runAsUser: %d, " + hardened + "}}]",
		"initContainers: [{name: first, image: x, securityContext: {runAsGroup: %d, " + hardened + "}}]",
	} {
		field := regexp.MustCompile(`securityContext: \{(\w+)`).FindStringSubmatch(spec)[1]
		for id, parts := range map[int][]string{65535: nil, 65536: {field + " 65536", "IDs 0 to 65535", v1alpha1.IDsAnnotation}} {
			p := pod(t, "ranges", "p", fmt.Sprintf(spec, id))
			must(t, verdict(owner.Create(t.Context(), workload(t, "Job", p), client.DryRunAll), parts...))
			must(t, verdict(owner.Create(t.Context(), p, client.DryRunAll), parts...))
		}
	}

	debugged := pod(t, "ranges", "debugged", parked)
	must(t, owner.Create(t.Context(), debugged))
	debug := func(id int) error {
		return owner.SubResource("ephemeralcontainers").Patch(t.Context(), debugged,
			merge(t, fmt.Sprintf("spec: {ephemeralContainers: [{name: debug, image: x, securityContext: {runAsUser: %d, %s}}]}", id, hardened)))
	}
	must(t, errors.Join(refusal(debug(65536), "runAsUser 65536"), debug(65535)))
}

// No agent starts on such a node, and it reports no handlers, so only its runtime's version tells.
func TestANodeWithAnOldRuntimeIsUnfit(t *testing.T) {
	t.Parallel()
	c := privateCluster(t)
	c.choose(t, "enforce: teams-1.0-0", "Enforced")
	c.apply(t, object(t, "v1", "Node", "", "old", ""))
	for _, step := range []struct{ runtime, label string }{{"containerd://1.7.27", v1alpha1.UnfitNodeValue}, {"containerd://2.1.5", ""}} {
		c.kubectl(t, "patch", "node", "old", "--subresource=status", "--type=merge", "-p", `{"status": {"nodeInfo": {"containerRuntimeVersion": "`+step.runtime+`"}}}`)
		eventually(t, func() error { return same(get[corev1.Node](t, c, "", "old").Labels[v1alpha1.UnfitNodeKey], step.label) })
	}
}
