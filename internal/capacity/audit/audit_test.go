package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"bulkhead.dev/bulkhead/internal/object/manifest"
	"bulkhead.dev/bulkhead/internal/object/workload"
)

func object(apiVersion, kind, name, metadata, fields string) string {
	namespace, name, _ := strings.Cut(name, "/")
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %q, %s}, %s}\n", apiVersion, kind, namespace, name, metadata, fields)
}

func node(maxPods int, labels, spec string) string {
	return object("v1", "Node", "/one", "labels: {pool: a, "+labels+"}", fmt.Sprintf("spec: {%s}, status: {allocatable: {pods: %d}}", spec, maxPods))
}

func ec2Node(maxPods int, instanceType string) string {
	return node(maxPods, "node.kubernetes.io/instance-type: "+instanceType, "")
}

func daemonSet(name, spec string) string {
	return object("apps/v1", "DaemonSet", name, "", "spec: {template: {spec: {"+spec+"}}}")
}

func hostDaemon(name string) string { return daemonSet(name, "hostNetwork: true") }

func awsDaemons(container string) string {
	return hostDaemon("kube-system/kube-proxy") +
		daemonSet("kube-system/aws-node", "hostNetwork: true, containers: [{name: agent, env: [{name: MAX_ENI, value: '1'}]}, {name: aws-node, "+container+"}]")
}

func on(variable string) string { return "env: [{name: " + variable + ", value: 'true'}]" }

func configMap(name, data string) string {
	return object("v1", "ConfigMap", name, "", "data: {"+data+"}")
}

func ciliumWith(config string) string {
	return hostDaemon("kube-system/cilium") + configMap("kube-system/cilium-config", config)
}

func poolWith(name, network string) string {
	return object("bulkhead.dev/v1alpha1", "Pool", "/"+name, "", "spec: {nodeSelector: {pool: a}, network: {"+network+"}}")
}

func pod(name, metadata, spec, status string) string {
	return object("v1", "Pod", name, metadata, "spec: {nodeName: one, "+spec+"}, status: {"+status+"}")
}

func ownedBy(set string) string {
	return "ownerReferences: [{kind: DaemonSet, name: " + set + ", controller: true}]"
}

const (
	envPrefixes         = "ENABLE_PREFIX_DELEGATION"
	envCustomNetworking = "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"
	envPodENI           = "ENABLE_POD_ENI"
	envIPv6             = "ENABLE_IPv6"
	mirror              = "annotations: {kubernetes.io/config.mirror: x}"
	requests            = "containers: [{name: a}, {name: b, resources: {requests: {bulkhead.dev/pod-ip: 1}}}]"
)

// judge also checks that a cache's slim copies, with only the ConfigMaps that it would read, give the same verdict.
func judge(t *testing.T, saved string) Node {
	t.Helper()
	file := manifest.Read("saved", []byte(saved))
	cluster, err := FromFiles("saved", []*manifest.File{file})
	if err != nil {
		t.Fatal(err)
	}
	slim := Snapshot{Pods: cluster.Pods}
	slim.Settings, slim.Nodes = cluster.Settings, slices.Clone(cluster.Nodes)
	slim.Nodes[0].Annotations = SlimAnnotations(slim.Nodes[0].Annotations)
	slim.ConfigMaps = map[types.NamespacedName]map[string]string{}
	for _, name := range WantedConfigMaps(cluster.DaemonSets) {
		if data, saved := cluster.ConfigMaps[name]; saved {
			slim.ConfigMaps[name] = data
		}
	}
	slim.DaemonSets = nil
	for i := range cluster.DaemonSets {
		slim.DaemonSets = append(slim.DaemonSets, *SlimDaemonSet(&cluster.DaemonSets[i]))
	}
	got := cluster.Report().Items[0]
	if diff := cmp.Diff(got, slim.Report().Items[0], cmpopts.IgnoreFields(Node{}, "Setup", "Catalog")); diff != "" {
		t.Errorf("slim copies give another verdict:\n%s", diff)
	}
	return got
}

func TestVerdicts(t *testing.T) {
	const slash24, windows = "podCIDRs: [10.0.0.0/24]", "kubernetes.io/os: windows, node.kubernetes.io/instance-type: m5.large"
	const fromConfigMap = "env: [{name: ENABLE_PREFIX_DELEGATION, valueFrom: {configMapKeyRef: {name: cni, key: prefixes}}}]"
	m5, linuxOnly := ec2Node(29, "m5.large"), daemonSet("kube-system/aws-node", "hostNetwork: true, nodeSelector: {kubernetes.io/os: linux}")
	expectVerdicts(t, verdicts{
		"EKS as it comes":         {m5 + awsDaemons(""), "assumed aws-vpc 27 29"},
		"one more host pod":       {m5 + awsDaemons("") + hostDaemon("monitoring/exporter"), "wasteful aws-vpc 27 30"},
		"custom networking":       {m5 + awsDaemons(on(envCustomNetworking)), "overcommitted aws-vpc 18 20"},
		"a type that can't trunk": {ec2Node(17, "t3.medium") + awsDaemons(on(envPodENI)), "assumed aws-vpc 15 17"},
		"an older aws-node":       {ec2Node(17, "t3.medium") + awsDaemons("image: 'r.example:5000/cni:v1.19.2-eksbuild.1@sha256:ab', "+on(envPodENI)), "overcommitted aws-vpc 10 12"},
		"a trunk left attached":   {node(29, "beta.kubernetes.io/instance-type: m5.large, vpc.amazonaws.com/has-trunk-attached: 'true'", "") + awsDaemons(""), "overcommitted aws-vpc 18 20"},
		"prefixes unused":         {m5 + awsDaemons(on(envPrefixes)), "wasteful aws-vpc 432 434"},
		"prefixes at the cap":     {ec2Node(110, "m5.large") + awsDaemons(on(envPrefixes)), "assumed aws-vpc 432 110"},
		"the cap on a tiny type":  {ec2Node(110, "t3.nano") + awsDaemons(on(envPrefixes)), "overcommitted aws-vpc 32 34"},
		"IPv6":                    {m5 + awsDaemons(on(envIPv6)), "right aws-vpc -1 29"},
		"from a ConfigMap":        {m5 + awsDaemons(fromConfigMap) + configMap("kube-system/cni", "prefixes: 'True'"), "wasteful aws-vpc 432 434"},
		"from a whole one":        {m5 + awsDaemons("envFrom: [{configMapRef: {name: cni}}]") + configMap("kube-system/cni", "MAX_ENI: '2'"), "overcommitted aws-vpc 18 20"},
		"from one not saved":      {m5 + awsDaemons(fromConfigMap), "unknown aws-vpc -1 -1: aws-node may take ENABLE_PREFIX_DELEGATION from the ConfigMap cni"},
		"Windows":                 {node(110, windows, "") + linuxOnly, "overcommitted aws-vpc 9 9"},
		"Windows with prefixes":   {node(110, windows, "") + linuxOnly + configMap("kube-system/amazon-vpc-cni", "enable-windows-prefix-delegation: 'true'"), "right aws-vpc 144 110"},
		"Fargate":                 {node(1, "eks.amazonaws.com/compute-type: fargate", "") + awsDaemons(""), "unknown  -1 -1: it is a virtual node"},
		"a new type":              {ec2Node(29, "z9.large") + awsDaemons(""), `unknown aws-vpc -1 -1: the instance type "z9.large" is not in the figures`},

		"Cilium from interface 1": {ec2Node(20, "g4ad.4xlarge") + ciliumWith("ipam: eni, eni-first-interface-index: '1'"), "overcommitted cilium-eni 16 17"},
		"the same by a CNI file": {ec2Node(20, "g4ad.4xlarge") + ciliumWith("ipam: eni") +
			configMap("kube-system/cni-configuration", `cni-config: '{"plugins": [{"eni": {"first-interface-index": 1}}]}'`), "overcommitted cilium-eni 16 17"},
		"Cilium's endpoints":        {ec2Node(14, "t3.medium") + ciliumWith("ipam: eni, enable-endpoint-health-checking: 'false', enable-envoy-config: 'true'"), "assumed cilium-eni 13 14"},
		"Cilium's own blocks":       {node(234, "", slash24) + ciliumWith("ipam: cluster-pool, cluster-pool-ipv4-mask-size: '25'"), "overcommitted cilium-cidr 124 125"},
		"Cilium on podCIDRs":        {node(234, "", "podCIDR: 10.0.0.0/25") + ciliumWith("ipam: kubernetes"), "overcommitted cilium-cidr 124 125"},
		"Cilium chained":            {m5 + awsDaemons("") + ciliumWith("cni-chaining-mode: aws-cni"), "wasteful aws-vpc 27 30"},
		"Cilium's leftovers":        {m5 + awsDaemons("") + configMap("kube-system/cilium-config", "ipam: eni"), "assumed aws-vpc 27 29"},
		"Cilium's settings missing": {node(110, "", slash24) + hostDaemon("kube-system/cilium"), "unknown  -1 -1: the node runs Cilium, but"},
		"another mode of Cilium":    {node(110, "", slash24) + ciliumWith("ipam: multi-pool"), `unknown  -1 -1: the limits of Cilium's IPAM mode "multi-pool"`},
		"a tenant poses as Cilium": {node(110, "", slash24) + daemonSet("oil/cilium", "") + configMap("oil/cilium-config", "cluster-pool-ipv4-mask-size: '30'"),
			"assumed host-local 253 110"},

		"a small podCIDR":     {node(110, "", "podCIDRs: [10.0.0.0/29, 'fd00::/64']"), "overcommitted host-local 5 5"},
		"Calico":              {node(300, "", slash24) + hostDaemon("kube-system/calico-node"), "assumed calico -1 300"},
		"Calico on podCIDRs":  {node(300, "", slash24) + daemonSet("kube-system/calico-node", "hostNetwork: true, containers: [{name: calico-node, "+on("USE_POD_CIDR")+"}]"), "overcommitted host-local 253 254"},
		"another plugin":      {node(110, "", slash24) + hostDaemon("kube-system/weave-net"), "unknown  -1 -1: the limits of weave-net"},
		"GKE":                 {node(30, "cloud.google.com/gke-nodepool: p", "podCIDRs: [10.0.0.0/26]"), "right gke -1 30"},
		"Karpenter on Azure":  {node(30, "kubernetes.azure.com/cluster: c, karpenter.sh/nodepool: p", "") + hostDaemon("kube-system/kube-proxy"), "right azure 29 30"},
		"AKS's own node pool": {node(30, "kubernetes.azure.com/cluster: c", ""), "unknown azure -1 -1: how many addresses AKS gives"},
		"nothing to go by":    {node(110, "", ""), "unknown  -1 -1: no network plugin was found"},

		"a pool adds a setting":   {m5 + awsDaemons(on(envCustomNetworking)) + poolWith("a", "reservedENIs: 1"), "overcommitted aws-vpc 9 11"},
		"a pool takes one away":   {m5 + awsDaemons(on(envCustomNetworking)) + poolWith("a", "customNetworking: false"), "right aws-vpc 27 29"},
		"a pool names the plugin": {ec2Node(20, "g4ad.4xlarge") + poolWith("a", "cni: cilium-eni, reservedENIs: 1"), "overcommitted cilium-eni 16 16"},
		"a pool gives the block":  {node(110, "", slash24) + poolWith("a", "podCIDRMaskSize: 29"), "overcommitted host-local 5 5"},
		"a pool states the count": {node(12, "", "") + poolWith("a", "podIPs: 12"), "right  12 12"},
		"a pool adds a type":      {ec2Node(29, "z9.large") + awsDaemons("") + poolWith("a", "instanceTypes: [{name: z9.large, enis: 4, ipsPerENI: 10}]"), "wasteful aws-vpc 36 38"},
		"pools disagree":          {node(12, "", "") + poolWith("a", "podIPs: 12") + poolWith("b", "podIPs: 9"), "unknown  -1 -1: the Pools a and b"},
	})
}

// verdicts want the verdict, the plugin, the pod IPs and maxPods, and after a colon perhaps the start of the detail.
type verdicts map[string]struct{ saved, want string }

func expectVerdicts(t *testing.T, tests verdicts) {
	t.Helper()
	for name, tc := range tests {
		t.Run(name, func(t *testing.T) {
			n := judge(t, tc.saved)
			got := fmt.Sprintf("%s %s %d %d: %s", n.Verdict, n.CNI, ptr.Deref(n.PodIPs, -1), ptr.Deref(n.MaxPods, -1), n.Detail)
			if !strings.HasPrefix(got, tc.want) || (!strings.Contains(tc.want, ":") && !strings.HasPrefix(got, tc.want+":")) {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestWhichDaemonsLand(t *testing.T) {
	tainted := func(key, effect string) string { return "taints: [{key: " + key + ", effect: " + effect + "}]" }
	set := func(spec string) string { return daemonSet("infra/d", "hostNetwork: true, "+spec) }
	affinity := func(expression string) string {
		return set("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [" + expression + "]}]}}}")
	}
	its := pod("infra/d-x", ownedBy("d"), "hostNetwork: true", "")
	for name, tc := range map[string]struct {
		node, saved string
		want        int
	}{
		"selected":                    {"", set("nodeSelector: {pool: a}"), 1},
		"not selected":                {"", set("nodeSelector: {pool: b}"), 0},
		"no longer selected":          {"", set("nodeSelector: {pool: b}") + its, 0},
		"by affinity":                 {"", affinity("{key: pool, operator: Exists}"), 1},
		"not by affinity":             {"", affinity("{key: pool, operator: NotIn, values: [a]}"), 0},
		"for another node":            {"", set("nodeName: two"), 0},
		"kept off":                    {tainted("gpu", "NoSchedule"), set(""), 0},
		"tolerating":                  {tainted("gpu", "NoSchedule"), set("tolerations: [{operator: Exists}]"), 1},
		"there before the taint":      {tainted("gpu", "NoSchedule"), set("") + its, 1},
		"being evicted":               {tainted("gpu", "NoExecute"), set("") + its, 0},
		"only discouraged":            {tainted("gpu", "PreferNoSchedule"), set(""), 1},
		"on a cordoned node":          {tainted("node.kubernetes.io/unschedulable", "NoSchedule"), set(""), 1},
		"on a starting node":          {tainted("node.cilium.io/agent-not-ready", "NoExecute"), set(""), 1},
		"saved twice":                 {"", set("") + set(""), 1},
		"saved only as pods":          {"", its + pod("infra/d-y", ownedBy("d"), "hostNetwork: true", ""), 1},
		"static":                      {"", pod("kube-system/etcd", mirror, "hostNetwork: true", ""), 1},
		"an ordinary pod is not sure": {"", pod("infra/once", "", "hostNetwork: true", ""), 0},
		"refused by admission": {"", object("apps/v1", "DaemonSet", "oil/d", "",
			"spec: {template: {spec: {hostNetwork: true}}}, status: {desiredNumberScheduled: 3, currentNumberScheduled: 0}"), 0},
	} {
		t.Run(name, func(t *testing.T) {
			if got := judge(t, node(110, "", tc.node)+tc.saved); got.HostNetworkPods != tc.want {
				t.Errorf("counted %v; want %d", got.HostNetwork, tc.want)
			}
		})
	}
}

func TestWhoUsesAddresses(t *testing.T) {
	got := judge(t, node(110, "", "podCIDRs: [10.0.0.0/28]")+
		daemonSet("infra/here", "")+pod("infra/here-x", ownedBy("here"), "", "")+daemonSet("infra/coming", "")+daemonSet("infra/asks", requests)+
		pod("kube-system/static", mirror, "", "")+pod("oil/old", "", "", "")+pod("oil/new", "", requests, "")+
		pod("oil/host", "", "hostNetwork: true", "")+pod("oil/done", "", requests, "phase: Succeeded")+
		pod("oil/branch", "", "containers: [{name: a, resources: {requests: {vpc.amazonaws.com/pod-eni: 1}}}]", ""))
	if got.UsedPodIPs != 4 || got.Requested != 1 || got.Uncounted != 4 || got.DaemonPods != 3 {
		t.Errorf("got %d used, %d requested, %d uncounted, %d daemon pods; want 4, 1, 4, 3", got.UsedPodIPs, got.Requested, got.Uncounted, got.DaemonPods)
	}
}

// No formula shows a subnet without a free /28: the node fits, and its pods are stuck.
func TestStuckPods(t *testing.T) {
	const noPrefix = `plugin type="aws-cni" name="aws-cni" failed (add): add cmd: failed to assign an IP address to container`
	failed := func(pod, uid, message string) string {
		return object("v1", "Event", "oil/"+pod+"."+uid, "",
			fmt.Sprintf("reason: FailedCreatePodSandBox, involvedObject: {kind: Pod, namespace: oil, name: %s, uid: %s}, message: %q", pod, uid, message))
	}
	got := judge(t, ec2Node(110, "m5.large")+awsDaemons(on(envPrefixes))+
		pod("oil/stuck", "uid: a", "", "phase: Pending, startTime: '2026-01-01T00:00:00Z'")+failed("stuck", "a", noPrefix)+
		pod("oil/recovered", "uid: b", "", "phase: Pending, podIP: 10.0.0.9")+failed("recovered", "b", noPrefix)+
		pod("oil/namesake", "uid: c", "", "phase: Pending")+failed("namesake", "earlier", noPrefix)+
		pod("oil/other", "uid: d", "", "phase: Pending")+failed("other", "d", "no runtime for gvisor is configured"))
	want := []string{"oil/stuck on one: failed to assign an IP address to container"}
	if sum := Summarize([]Node{got}); sum.Assumed.Count != 1 || !cmp.Equal(sum.StuckPods.Examples, want) {
		t.Errorf("got %+v", sum)
	}
}

func BenchmarkReport(b *testing.B) {
	var c Snapshot
	for i := range 20 {
		var set appsv1.DaemonSet
		if err := yaml.Unmarshal([]byte(strings.TrimPrefix(hostDaemon(fmt.Sprint("infra/d", i)), "---")), &set); err != nil {
			b.Fatal(err)
		}
		c.DaemonSets = append(c.DaemonSets, set)
	}
	c.Pods = map[string][]*workload.Placed{"one": slices.Repeat([]*workload.Placed{{}}, 30)}
	c.Nodes = make([]corev1.Node, 5000)
	for i := range c.Nodes {
		if err := yaml.Unmarshal([]byte(node(110, "", "podCIDRs: [10.0.0.0/24]")), &c.Nodes[i]); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		c.Report()
	}
}
