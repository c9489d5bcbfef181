package enforce

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
	"bulkhead.dev/bulkhead/internal/capacity/karpenter"
)

func parse[T any](t *testing.T, fields string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), value); err != nil {
		t.Fatal(err)
	}
	return value
}

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestFigure(t *testing.T) {
	const early, notYet = "metadata: {creationTimestamp: '2026-01-01T11:59:30Z'}", -1
	advertising := func(n int) string {
		return fmt.Sprintf("status: {capacity: {bulkhead.dev/pod-ip: %d}, allocatable: {bulkhead.dev/pod-ip: %d}}", n, n)
	}
	five := capacity.Result{PodIPs: new(5)}
	for name, tc := range map[string]struct {
		node    string
		verdict audit.Node
		want    int
	}{
		"a ceiling, not what is free":    {"", audit.Node{Result: five, Requested: 3}, 5},
		"less the uncounted":             {"", audit.Node{Result: five, Requested: 1, Uncounted: 2}, 3},
		"never below the requests":       {"", audit.Node{Result: five, Requested: 5, Uncounted: 2}, 5},
		"never below zero":               {"", audit.Node{Result: five, Uncounted: 8}, 0},
		"no limit":                       {early, audit.Node{CurrentMaxPods: 110, Uncounted: 2}, 110},
		"unknown and new":                {early, audit.Node{Verdict: audit.Unknown, CurrentMaxPods: 110}, notYet},
		"unknown for good":               {"", audit.Node{Verdict: audit.Unknown, CurrentMaxPods: 110}, 110},
		"unknown since a moment":         {advertising(5), audit.Node{Verdict: audit.Unknown, CurrentMaxPods: 110}, 5},
		"unknown, zeroed, and with pods": {early + ", " + advertising(0), audit.Node{Verdict: audit.Unknown, CurrentMaxPods: 110, Requested: 2}, 110},
	} {
		got, ready := Figure(parse[corev1.Node](t, tc.node), &tc.verdict, now)
		if !ready {
			got = notYet
		}
		if got != tc.want {
			t.Errorf("%s: got %d; want %d", name, got, tc.want)
		}
	}
}

func TestExhausted(t *testing.T) {
	stuck := func(name string, ago time.Duration) audit.Node {
		return audit.Node{Name: name, StuckPods: []audit.StuckPod{{Since: now.Add(-ago)}}}
	}
	nodes := []audit.Node{stuck("cooling", 40*time.Second), stuck("c", time.Hour), stuck("b", time.Hour), stuck("a", time.Hour), {Name: "healed"}}
	for limit, want := range map[int][]string{0: nil, 1: {"c"}, 2: {"c", "a"}, 9: {"c", "a", "b"}} {
		if got := Exhausted(nodes, sets.New("c", "healed"), limit, now); !slices.Equal(got, want) {
			t.Errorf("with a limit of %d got %v; want %v", limit, got, want)
		}
	}
}

const (
	optedIn = "metadata: {name: a}, spec: {nodeSelector: {pool: a}, capacity: {enforce: true}}"
	counted = optedIn + ", status: {conditions: [{type: PodIPsCounted, status: 'True'}]}"
	vouched = "metadata: {name: a}, spec: {nodeSelector: {pool: a}, capacity: {enforce: true, autoscalerPrepared: true}}"
)

func TestPreflight(t *testing.T) {
	nodePool := func(labels, requirements string) []karpenter.NodePool {
		return []karpenter.NodePool{*parse[karpenter.NodePool](t, "metadata: {name: spot}, spec: {template: {metadata: {labels: {"+labels+
			"}}, spec: {nodeClassRef: {kind: EC2NodeClass}, requirements: ["+requirements+"]}}}")}
	}
	overlay := func(spec, accepted string) karpenter.Overlay {
		return *parse[karpenter.Overlay](t, "spec: {"+spec+"}, status: {conditions: [{type: ValidationSucceeded, status: '"+accepted+"'}]}")
	}
	const (
		nine     = "capacity: {bulkhead.dev/pod-ip: 9}"
		twoTypes = "{key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, t3.nano]}"
		onlyM5   = nine + ", requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.large]}]"
		smallM5  = "{key: karpenter.k8s.aws/instance-family, operator: In, values: [m5]}, {key: karpenter.k8s.aws/instance-cpu, operator: Lte, values: ['2']}"
	)
	with := func(pools []karpenter.NodePool, overlays ...karpenter.Overlay) Autoscalers {
		return Autoscalers{NodePools: pools, Overlays: overlays}
	}
	ours, fixed := nodePool("pool: a", twoTypes), nodePool("pool: a", "")
	fixed[0].Spec.Replicas = new(int64(3))
	unknown, running := audit.Node{Name: "one", Verdict: audit.Unknown}, Autoscalers{ClusterAutoscaler: "its lease"}
	noneOnNano := overlay("capacity: {bulkhead.dev/pod-ip: 0}, requirements: [{key: karpenter.k8s.aws/instance-size, operator: In, values: [nano]}]", "True")

	for name, tc := range map[string]struct {
		pool        string
		node        audit.Node
		autoscalers Autoscalers
		want        string
	}{
		"no autoscaler":                  {pool: optedIn},
		"no overlay":                     {vouched, audit.Node{}, with(ours), "KarpenterNotPrepared: Karpenter's NodePool spot would stop"},
		"it switches off, too":           {counted, audit.Node{}, with(ours), "KarpenterNotPrepared"},
		"an overlay for all":             {optedIn, audit.Node{}, with(ours, overlay(nine, "True")), ""},
		"the feature gate is off":        {optedIn, audit.Node{}, with(ours, overlay(nine, "Unknown")), "2 of its instance types"},
		"an overlay for another thing":   {optedIn, audit.Node{}, with(ours, overlay("capacity: {example.com/x: 1}", "True")), "2 of its"},
		"a heavier overlay with none":    {optedIn, audit.Node{}, with(ours, overlay(nine, "True"), overlay("weight: 5, capacity: {bulkhead.dev/pod-ip: 0}", "True")), "2 of its"},
		"a type is left out":             {optedIn, audit.Node{}, with(ours, overlay(onlyM5, "True")), "1 of its instance types, such as t3.nano"},
		"that type has no address spare": {optedIn, audit.Node{}, with(ours, overlay(onlyM5, "True"), noneOnNano), ""},
		"types by family and size":       {optedIn, audit.Node{}, with(nodePool("pool: a", smallM5), overlay(onlyM5, "True")), ""},
		"any type":                       {optedIn, audit.Node{}, with(nodePool("pool: a", ""), overlay(onlyM5, "True")), "1419 of its"},
		"an overlay for another NodePool": {optedIn, audit.Node{},
			with(ours, overlay(nine+", requirements: [{key: karpenter.sh/nodepool, operator: In, values: [other]}]", "True")), "2 of its"},
		"an overlay that may not match": {optedIn, audit.Node{},
			with(ours, overlay(nine+", requirements: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]", "True")), "2 of its"},
		"a NodePool for another pool":  {optedIn, audit.Node{}, with(nodePool("pool: b", "")), ""},
		"one without the label":        {optedIn, audit.Node{}, with(nodePool("", "")), ""},
		"one that lets pods choose":    {optedIn, audit.Node{}, with(nodePool("", "{key: pool, operator: Exists}")), "KarpenterNotPrepared"},
		"one whose nodes got it later": {optedIn, audit.Node{Labels: map[string]string{karpenter.NodePoolLabel: "spot"}}, with(nodePool("", "")), "KarpenterNotPrepared"},
		"one that cannot be read":      {optedIn, audit.Node{Labels: map[string]string{karpenter.NodePoolLabel: "old"}}, Autoscalers{}, "UnknownAutoscalers"},
		"one of a fixed size":          {optedIn, audit.Node{}, with(fixed), ""},

		"cluster-autoscaler":     {counted, audit.Node{}, running, "AutoscalerNotPrepared: cluster-autoscaler may run here (see its lease)"},
		"with its tags":          {vouched, audit.Node{}, running, ""},
		"GKE's":                  {optedIn, audit.Node{Labels: map[string]string{"cloud.google.com/gke-nodepool": "p"}}, Autoscalers{}, "AutoscalerNotPrepared"},
		"a virtual node":         {counted, audit.Node{Virtual: true}, Autoscalers{}, "VirtualNodes"},
		"an unknown node":        {optedIn, unknown, Autoscalers{}, "UnknownCapacity"},
		"an unknown node, later": {counted, unknown, Autoscalers{}, ""},
	} {
		got := ""
		if obstacle := Preflight(parse[v1alpha1.Pool](t, tc.pool), []audit.Node{tc.node}, tc.autoscalers, true); obstacle != nil {
			got = obstacle.Reason + ": " + obstacle.Message
		}
		if !strings.Contains(got, tc.want) || (tc.want == "" && got != "") {
			t.Errorf("%s: got %q; want %q", name, got, tc.want)
		}
	}
}

func TestCondition(t *testing.T) {
	for name, tc := range map[string]struct {
		pool     string
		progress Progress
		want     string
	}{
		"never asked":           {"", Progress{}, ""},
		"not before every node": {optedIn, Progress{Lacking: 1}, ReasonAdvertising},
		"then":                  {optedIn, Progress{}, ReasonCounted},
		"and with a new node":   {counted, Progress{Lacking: 1}, ReasonCounted},
		"an obstacle":           {counted, Progress{Obstacle: &Obstacle{Reason: ReasonKarpenter}}, ReasonKarpenter},
		"switched off":          {"", Progress{Leaving: 1}, ReasonWithdrawing},
	} {
		got := ""
		if condition := Condition(parse[v1alpha1.Pool](t, tc.pool), tc.progress); condition != nil {
			if got = condition.Reason; (condition.Status == metav1.ConditionTrue) != (tc.want == ReasonCounted) {
				t.Errorf("%s: the status is %s", name, condition.Status)
			}
		}
		if got != tc.want {
			t.Errorf("%s: got %q; want %q", name, got, tc.want)
		}
	}
}
