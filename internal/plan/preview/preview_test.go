package preview

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/admission/evaluate"
	"bulkhead.dev/bulkhead/internal/admission/grant"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/plan/inventory"
	"bulkhead.dev/bulkhead/profiles"
)

func parse[T any](t *testing.T, fields string) *T {
	t.Helper()
	parsed := new(T)
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

// oilDev is a cluster without a profile, whose one namespace may use the pool shared.
func oilDev(t *testing.T) *Snapshot {
	return &Snapshot{
		Namespaces: []corev1.Namespace{*parse[corev1.Namespace](t, "metadata: {name: oil-dev, labels: {bulkhead.dev/tenant: oil}}")},
		Tenants: map[string]*v1alpha1.Tenant{"oil": parse[v1alpha1.Tenant](t,
			"metadata: {name: oil}, spec: {pools: {allowed: [shared], default: [shared]}, runtimeClasses: {allowed: [gpu]}}")},
		RuntimeClasses: map[string]*nodev1.RuntimeClass{"gpu": parse[nodev1.RuntimeClass](t, "scheduling: {nodeSelector: {pool: gpu}}")},
	}
}

func gapOf(t *testing.T, cluster *Snapshot, edits ...func(*plan.Configuration)) *Gap {
	t.Helper()
	configuration := plan.Configuration{
		Catalog: profiles.Catalog(),
		Pools:   *parse[map[string]v1alpha1.PoolSpec](t, "shared: {nodeSelector: {pool: shared}}, gpu: {nodeSelector: {pool: gpu}}"),
	}
	for _, edit := range edits {
		edit(&configuration)
	}
	target, err := configuration.Plan("teams-1.0-0", func(schema.GroupVersionKind) meta.RESTScopeName { return meta.RESTScopeNameNamespace })
	if err != nil {
		t.Fatal(err)
	}
	gap, err := Compare(t.Context(), target, cluster)
	if err != nil {
		t.Fatal(err)
	}
	return gap
}

func TestEachTopOwnersNextPodIsJudgedAsTheClusterWould(t *testing.T) {
	named := func(name, owner string) string {
		if kind, uid, owned := strings.Cut(owner, "/"); owned {
			owner = ", ownerReferences: [{controller: true, kind: " + kind + ", name: " + uid + ", uid: " + uid + "}]"
		}
		return "metadata: {namespace: oil-dev, name: " + name + ", uid: " + name + owner + "}"
	}
	spec := func(fields string) string { return ", spec: {containers: [{name: main, image: app}], " + fields + "}" }
	template := func(fields string) string { return ", spec: {template: {metadata: {}" + spec(fields) + "}}" }
	cluster := oilDev(t)
	for _, object := range []evaluate.Object{
		parse[appsv1.Deployment](t, named("web", "")+template("")),
		parse[appsv1.Deployment](t, named("train", "")+template("runtimeClassName: gpu")),
		parse[appsv1.DaemonSet](t, named("logs", "")+template("nodeSelector: {pool: shared}, tolerations: [{key: node.kubernetes.io/unschedulable}]")),
		parse[appsv1.ReplicaSet](t, named("web-1", "Deployment/web")+template("hostPID: true")+", status: {replicas: 1}"),
		parse[batchv1.Job](t, named("done", "")+template("hostPID: true")+", status: {conditions: [{type: Complete, status: 'True'}]}"),
		parse[corev1.Pod](t, named("web-1-a", "ReplicaSet/web-1")+spec("hostPID: true")),
		parse[corev1.Pod](t, named("step-1", "Workflow/build")+spec("nodeName: n1, hostUsers: false, volumes: [{name: a, hostPath: {path: /}}]")),
		parse[corev1.Pod](t, named("step-2", "Workflow/build")+spec("")),
	} {
		cluster.Workloads.Add(object)
	}
	want := []Outcome{
		{"oil-dev", "Deployment", "web", false, []string{"hostUsers", "nodeSelector", "affinity", "securityContext", "resources"}},
		{"oil-dev", "Deployment", "train", true, []string{
			"nodeSelector pool=gpu is not an allowed pool: namespace oil-dev may use the pools shared. Set nodeSelector to pool=shared [pools]"}},
		{"oil-dev", "DaemonSet", "logs", false, []string{"hostUsers", "affinity", "securityContext", "resources"}},
		{"oil-dev", "Workflow", "build", true, []string{
			"pods here must run in a user namespace, which a hostPath volume rules out; remove it, or ask an admin for an exception [user-namespaces]",
			"violates Pod Security baseline:v1.37: hostPath volumes [pod-security]"}},
	}
	if diff := cmp.Diff(want, gapOf(t, cluster).Workloads); diff != "" {
		t.Error(diff)
	}
}

func TestObjectsThatWouldBeAddedBlockedAndRemoved(t *testing.T) {
	cluster := oilDev(t)
	cluster.Foreign = sets.New(inventory.ID{GroupKind: schema.GroupKind{Kind: "LimitRange"}, Namespace: "oil-dev", Name: v1alpha1.DefaultLimitsName})
	cluster.Managed = map[string][]*unstructured.Unstructured{"oil-dev": {inventory.Mark(
		parse[unstructured.Unstructured](t, "apiVersion: v1, kind: ConfigMap, metadata: {namespace: oil-dev, name: old}"),
		inventory.Source{Kind: v1alpha1.KindNamespaceTemplate, Name: "gone"},
	)}}
	gap := gapOf(t, cluster)
	want := [][]string{
		{"NetworkPolicy oil-dev/bulkhead-default-deny", "ResourceQuota oil-dev/bulkhead-counts"}, {"Namespace oil-dev"}, {"ConfigMap oil-dev/old"},
	}
	if diff := cmp.Diff(want, [][]string{gap.Added.Examples, gap.Changed.Examples, gap.Removed.Examples}); diff != "" || gap.Blocked.Count != 1 {
		t.Error(diff, gap.Blocked)
	}
}

func TestANamespaceThatHasItsGrantWouldNotChange(t *testing.T) {
	cluster := oilDev(t)
	namespace := &cluster.Namespaces[0].ObjectMeta
	planned := gapOf(t, cluster).Plan.Namespace(namespace, plan.Surroundings{Tenant: cluster.Tenants["oil"], Members: cluster.Namespaces})
	grant.Renew(namespace, planned.Grant, grant.Tenure{Tenant: "oil", Owners: []string{"user:ann"}, Former: []string{"user:bob"}})
	if changed := gapOf(t, cluster).Changed; changed.Count > 0 {
		t.Error(changed.Examples)
	}
}

func TestAWorkloadThatAQuotaWouldBreak(t *testing.T) {
	const unstated = `container "main" must set resources.limits.cpu, since ResourceQuota bulkhead-tenant-oil counts it`
	for _, tc := range []struct{ hard, limits, want string }{
		{"requests.cpu: '1'", "", ""}, // the profile's LimitRange fills that in
		{"limits.cpu: '1'", "", unstated},
		{"limits.cpu: '1'", "{type: Container, default: {cpu: 500m}}", ""},
		{"limits.cpu: '1'", "{type: Container, default: {cpu: '2'}}", "the pod's limits.cpu come to 2, and all of ResourceQuota bulkhead-tenant-oil is 1; ask for less"},
	} {
		cluster := oilDev(t)
		cluster.Tenants["oil"].Spec.Quota = parse[v1alpha1.Quota](t, "hard: {"+tc.hard+"}")
		cluster.LimitRanges = map[string][]corev1.LimitRange{"oil-dev": {*parse[corev1.LimitRange](t, "spec: {limits: ["+tc.limits+"]}")}}
		cluster.Workloads.Add(parse[batchv1.CronJob](t,
			"metadata: {namespace: oil-dev, name: nightly}, spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: main, image: app}]}}}}}"))
		if got := strings.Join(gapOf(t, cluster).RefusedWorkloads.Examples, "; "); strings.TrimPrefix(got, "CronJob oil-dev/nightly: ") != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestObjectsThatWouldVoidARule(t *testing.T) {
	cluster := oilDev(t)
	rule := inventory.Source{Kind: v1alpha1.KindWorkloadPolicy, Name: "contained-1.0"}
	namespace := &cluster.Namespaces[0].ObjectMeta
	gapOf(t, cluster).Plan.Namespace(namespace, plan.Surroundings{Tenant: cluster.Tenants["oil"]}).Grant.Write(namespace)
	if gap := gapOf(t, cluster); gap.Fails() || gap.Rules[rule].Done != 1 {
		t.Fatal(gap.Preview, gap.Rules)
	}
	cluster.Judged = map[string][]evaluate.Object{"oil-dev": {parse[corev1.Service](t, "metadata: {namespace: oil-dev, name: web}, spec: {type: ClusterIP, externalIPs: [192.0.2.1]}")}}
	if gap := gapOf(t, cluster); !gap.Fails() || len(gap.Objects) != 1 || gap.Rules[rule].Done != 0 ||
		!strings.HasPrefix(gap.Breaches.Examples[0], "Service oil-dev/web voids external-ips: the external IP 192.0.2.1") {
		t.Error(gap.Preview)
	}
}

func TestAnObjectThatMayHoldDataWouldBeReleased(t *testing.T) {
	cluster := oilDev(t)
	cluster.Managed = map[string][]*unstructured.Unstructured{"oil-dev": {inventory.Mark(
		parse[unstructured.Unstructured](t, "apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: oil-dev, name: db}"),
		inventory.Source{Kind: v1alpha1.KindNamespaceTemplate, Name: "gone"},
	)}}
	if gap := gapOf(t, cluster); gap.Removed.Count != 0 || strings.Join(gap.Released.Examples, "; ") != "StatefulSet oil-dev/db" {
		t.Error(gap.Preview)
	}
}
