package report

import (
	"fmt"
	"html"
	"math/rand"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/quick"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/admission/rules"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
	"bulkhead.dev/bulkhead/internal/evidence/findings"
	"bulkhead.dev/bulkhead/internal/evidence/scorecard"
	"bulkhead.dev/bulkhead/internal/object/workload"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/plan/preview"
	"bulkhead.dev/bulkhead/internal/plan/profile"
)

var now = time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC)

// example is a cluster of one of each thing, all of which have a name.
func example(name string) *Evidence {
	meta, some := metav1.ObjectMeta{Name: name}, v1alpha1.Findings{Count: 1, Examples: []string{name}}
	e := &Evidence{Title: name, ClusterID: name, Kubernetes: name, Previewed: name, Cluster: &audit.Snapshot{}}
	e.ControllerRunning, e.Review = true, &findings.Review{ReadAt: now, Conformance: &scorecard.Results{Profile: name, Like: name, StartedAt: now}}
	e.Review.Conformance.Add(scorecard.Result{Description: scorecard.Description{ID: name, Group: name, Title: name}, Outcome: "pass", Detail: name})
	e.InForce = &plan.Input{Profile: &profile.Resolved{Name: name, Description: name, Rules: []profile.Rule{
		{Workload: &v1alpha1.WorkloadPolicySpec{UserNamespaces: &v1alpha1.UserNamespacePolicy{Mode: v1alpha1.UserNamespacesRequire}}},
	}}}
	e.Selector.Status = v1alpha1.SecurityProfileSelectorStatus{
		Conditions: []metav1.Condition{{Type: "Enforced", Status: "True"}},
		Rules:      []v1alpha1.RuleStatus{{RuleReference: v1alpha1.RuleReference{Name: name}, RuleProgress: v1alpha1.RuleProgress{State: "enforced", Message: name}}},
		Exceptions: []v1alpha1.ExceptionStatus{{Exception: v1alpha1.Exception{Namespaces: []v1alpha1.NamePattern{v1alpha1.NamePattern(name)}, Reason: name}}},
	}
	e.Tenants = []v1alpha1.Tenant{{
		ObjectMeta: meta, Spec: v1alpha1.TenantSpec{Pools: &v1alpha1.PoolAccess{Default: []string{name}}},
		Status: v1alpha1.TenantStatus{Conditions: []metav1.Condition{{Type: "Ready", Status: "True"}}, Pools: []string{name}, OpenDoors: some},
	}}
	e.Cluster.Pools = []v1alpha1.Pool{{ObjectMeta: meta, Status: v1alpha1.PoolStatus{Nodes: 1, Overlaps: some}}}
	e.Pools = e.Cluster.Pools
	e.Cluster.Nodes = []corev1.Node{{ObjectMeta: meta, Status: corev1.NodeStatus{
		Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		Allocatable:     corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")},
		RuntimeHandlers: []corev1.NodeRuntimeHandler{{Features: &corev1.NodeRuntimeHandlerFeatures{UserNamespaces: new(true)}}},
	}}}
	e.Cluster.Pods = map[string][]*workload.Placed{name: {{Namespace: name, Name: name, UID: "pod", Node: name}}}
	e.NodeReports = []v1alpha1.NodeReport{{ObjectMeta: meta, Spec: v1alpha1.NodeReportSpec{UserNamespaces: &v1alpha1.UserNamespaceReport{
		Fitness: "pass", Pods: []v1alpha1.PodIsolation{{UID: "pod", Verdict: v1alpha1.VerdictIsolated, Detail: name}},
	}}}}
	e.Gap = &preview.Gap{Workloads: []preview.Outcome{{Namespace: name, Name: name, Refused: true, Reasons: []string{name}}}}
	return e
}

func render(t *testing.T, e *Evidence) string {
	t.Helper()
	page, err := New(e).HTML()
	if err != nil {
		t.Fatal(err)
	}
	return page
}

var tag = regexp.MustCompile(`<[^>]*>`)

// textOf is what a reader sees. A cell of the map reads as its label.
func textOf(page string) string {
	_, body, _ := strings.Cut(page, "<body>")
	body = regexp.MustCompile(`<i [^>]*aria-label="(\w+)">`).ReplaceAllString(body, "($1)")
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(body, " "))), " ")
}

func withSecondPool(e *Evidence) {
	e.Cluster.Pools[0].Spec = v1alpha1.PoolSpec{NodeSelector: map[string]v1alpha1.LabelValue{"pool": "x"}}
	e.Cluster.Pools = append(e.Cluster.Pools, v1alpha1.Pool{
		ObjectMeta: metav1.ObjectMeta{Name: "y"}, Spec: v1alpha1.PoolSpec{NodeSelector: map[string]v1alpha1.LabelValue{"disk": "ssd"}},
	})
}

// excepting gives the tenant x a namespace with an exception.
func excepting(e *Evidence, rule v1alpha1.RuleID) *v1alpha1.ExceptionStatus {
	e.Namespaces = []corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "x", Labels: map[string]string{v1alpha1.TenantLabel: "x"}}}}
	e.Selector.Status.Exceptions[0].Rules = []v1alpha1.RuleID{rule}
	return &e.Selector.Status.Exceptions[0]
}

func using(pool, cpu, memory string) v1alpha1.Usage {
	return v1alpha1.Usage{Pool: pool, Pods: 1, Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}}
}

// withTenants adds copies of the first.
func withTenants(e *Evidence, names ...string) {
	for _, name := range names {
		e.Tenants = append(e.Tenants, *e.Tenants[0].DeepCopy())
		e.Tenants[len(e.Tenants)-1].Name = name
	}
}

func TestTheChartIsToScale(t *testing.T) {
	e := example("x")
	withTenants(e, "y", "idle")
	e.Tenants[0].Status.Usage = []v1alpha1.Usage{using("shared", "1", "4Gi")}
	e.Tenants[1].Status.Usage = []v1alpha1.Usage{using("gpu", "500m", "0"), using("shared", "1500m", "1Gi"), using("shared", "1", "1Gi"), using("", "1", "0")}
	e.Tenants[1].Status.Usage[0].Requests["nvidia.com/gpu"] = resource.MustParse("2")
	e.Tenants[1].Status.Quota = &corev1.ResourceQuotaStatus{Hard: using("", "8", "3Gi").Requests, Used: using("", "4", "2Gi").Requests}
	page := render(t, e)

	const words = "Left out, for having no pod: 1 tenant. Tenant CPU, in cores Memory Pods Fullest quota, other resources " +
		"y 4 : 1 in no pool, 0.5 in gpu, 2.5 in shared 2Gi in shared 4 memory 2Gi of 3Gi nvidia.com/gpu 2 x 1 in shared 4Gi in shared 1 shared gpu other nodes"
	if !strings.Contains(textOf(page), words) {
		t.Errorf("want %q in: %s", words, textOf(page))
	}
	var bars []string
	for _, match := range regexp.MustCompile(`hue-(\w+)" style="width:([\d.]+)%`).FindAllStringSubmatch(page, -1) {
		bars = append(bars, match[1]+":"+match[2])
	}
	if want := []string{"0:62.50", "1:12.50", "rest:25.00", "0:50.00", "0:25.00", "0:100.00"}; !slices.Equal(bars, want) {
		t.Errorf("got the bars %v, want %v", bars, want)
	}
}

func TestThePageListsEveryRule(t *testing.T) {
	page := render(t, example("x"))
	for _, rule := range rules.Switchable() {
		if !strings.Contains(page, "<dt>"+string(rule.ID)+"</dt>") {
			t.Errorf("it lacks %s", rule.ID)
		}
	}
}

func TestPage(t *testing.T) {
	measured := func(e *Evidence) *v1alpha1.UserNamespaceReport { return e.NodeReports[0].Spec.UserNamespaces }
	for name, test := range map[string]struct {
		change func(*Evidence)
		fails  bool
		want   []string
	}{
		"nothing is wrong": {func(*Evidence) {}, false, []string{
			"Size 1 tenant, 1 pool, 1 node Read 31 March 2026, 12:00 UTC", "No findings in what was measured", "Pods isolated 1 of 1", "Nodes ready 1 of 1",
			"Checks passed 1 of 1", "x (default) 0 no quota", "Namespaces without a tenant (any)", "NetworkPolicies that let other tenants in 1 x", "Refused workload Why x/x",
		}},
		"no record of a profile, whatever the status says": {func(e *Evidence) { e.InForce, e.Selector.Status.Enforce = nil, "x" }, true, []string{
			"1 finding finding No profile is enforced", "Tenants held to pools 0 of 1", "x (any)",
		}},
		"the agent's word goes before the status": {func(e *Evidence) { measured(e).Pods[0].Verdict = v1alpha1.VerdictNotIsolated }, true, []string{
			"finding Pods that are not isolated x/x on x: x", "Pods isolated 0 of 1",
		}},
		"an expired report": {func(e *Evidence) { measured(e).ExpiresAt = &metav1.Time{Time: now} }, false, []string{
			"unknown Nodes that no agent measures x: its agent last reported", "Nodes ready 0 of 1 1 unknown",
		}},
		"a report of an earlier node": {func(e *Evidence) { e.NodeReports[0].OwnerReferences = []metav1.OwnerReference{{UID: "earlier"}} }, false, []string{
			"Nodes ready 0 of 1 1 unknown", "Pods isolated 0 of 1 1 unknown",
		}},
		"an unfit node": {func(e *Evidence) {
			measured(e).Fitness, measured(e).Findings = "fail", []v1alpha1.NodeFinding{{Check: "kernel", Detail: "too old", Unfit: true}}
		}, true, []string{"finding Nodes that are unfit for user namespaces", "kernel: too old", "Nodes ready 0 of 1 1 unfit"}},
		"a node that is down": {func(e *Evidence) { e.Cluster.Nodes[0].Status.Conditions = nil }, false, []string{"unknown Nodes that are down x", "1 down"}},
		"a failing rule":      {func(e *Evidence) { e.Selector.Status.Rules[0].State = "needed" }, true, []string{"finding Rules that do not hold", "Rules enforced 0 of 1 1 not met"}},
		"guests":              {func(e *Evidence) { e.Tenants[0].Status.OutsideBindings.Count = 1 }, true, []string{"finding RoleBindings that give access to outsiders", "outside access"}},
		"every guest is counted, and named if its status does": {func(e *Evidence) {
			e.Tenants[0].Status.OutsideBindings = v1alpha1.Findings{Count: 6, Examples: []string{"a", "b", "c", "d"}}
			e.Selector.Status.OrphanedBindings = v1alpha1.Findings{Count: 1, Examples: []string{"e"}}
		}, true, []string{"RoleBindings that give access to outsiders 7 e a b c d and 2 more in tenant x"}},
		"an exception from pools": {func(e *Evidence) { withSecondPool(e); excepting(e, v1alpha1.RulePools) }, false, []string{
			"Tenants held to pools 0 of 1 1 with an exception", "y 0 nodes 1 tenant", "x (default) (indirect) 0 exceptions", "pools for 1 of 1 tenant ; not in 1 namespace",
		}},
		"the same for a namespace that does not exist": {func(e *Evidence) { withSecondPool(e); excepting(e, v1alpha1.RulePools); e.Namespaces = nil }, false, []string{
			"Tenants held to pools 1 of 1 1 confined", "y 0 nodes 0 tenants", "x (default) (none) 0 no quota",
		}},
		"the same, once the selector is deleted": {func(e *Evidence) {
			e.InForce.Selector.Exceptions, e.Selector = []v1alpha1.Exception{excepting(e, v1alpha1.RulePools).Exception}, v1alpha1.SecurityProfileSelector{}
		}, true, []string{"Tenants held to pools 0 of 1 1 with an exception", "Matches x pools x 1"}},
		"a tenant without a list stays off the pool of another": {func(e *Evidence) {
			withSecondPool(e)
			e.InForce.Facts.Pools.Claims, e.Tenants[0].Spec.Pools, e.Tenants[0].Status.Pools = []v1alpha1.NamePattern{"y"}, nil, nil
		}, false, []string{"0 of 1 1 with no list", "x (any) (none) 0 no quota", "Namespaces without a tenant (any) (any)"}},
		"pools that overlap": {func(e *Evidence) {
			withSecondPool(e)
			e.Cluster.Nodes[0].Labels = map[string]string{"pool": "x", "disk": "ssd"}
		}, false, []string{"x (default) (indirect) 0 no quota"}},
		"an exception from a workload rule": {func(e *Evidence) {
			e.Selector.Status.Rules[0].Kind = v1alpha1.KindWorkloadPolicy
			excepting(e, v1alpha1.RuleUserNamespaces)
		}, false, []string{"Rules enforced 0 of 1 1 with exceptions", "user-namespaces required ; not in 1 namespace"}},
		"an exception from a template": {func(e *Evidence) {
			e.Selector.Status.Rules[0].Kind = v1alpha1.KindNamespaceTemplate
			excepting(e, "NamespaceTemplate/original").Templates = []string{"x"}
		}, false, []string{"Rules enforced 0 of 1 1 with exceptions", "x; exceptions in 1 namespace"}},
		"an inherited exception": {func(e *Evidence) { excepting(e, v1alpha1.RulePodSecurity) }, true, []string{
			"finding Exceptions that lift all of Pod Security without saying so", "pod-security down to privileged",
		}},
		"many findings of a kind": {func(e *Evidence) {
			e.Selector.Status.StrayPods = v1alpha1.Findings{Count: 1234, Examples: []string{"a", "b", "c", "d"}}
		}, true, []string{"Pods outside their pools 1,234 a b c and 1,231 more"}},
		"failed checks come first": {func(e *Evidence) {
			e.Review.Conformance.Add(scorecard.Result{Description: scorecard.Description{ID: "dns", Group: "network"}, Outcome: "unknown", Detail: "silent"})
			e.Review.Conformance.Add(scorecard.Result{Description: scorecard.Description{ID: "ips", Group: "network", Remedy: "mend"}, Outcome: "fail", Detail: "admitted"})
		}, true, []string{"fail ips Seen admitted Reason Remedy mend unknown dns Seen silent", "network unknown dns fail ips", "Checks passed 1 of 3"}},
		"a team": {func(e *Evidence) {
			withTenants(e, "y", "z")
			spec := &e.Tenants[0].Spec
			spec.Owners = []v1alpha1.Owner{{Kind: "ServiceAccount", Namespace: "ci", Name: "deploy"}}
			spec.Members = []v1alpha1.Member{{Owner: v1alpha1.Owner{Kind: "Group", Name: "devs"}, Role: "developer", Namespaces: []v1alpha1.NamePattern{"a*", "b"}}}
			spec.Namespaces, spec.Peers = []v1alpha1.DeclaredNamespace{{Name: "a"}, {Name: "b"}}, []string{"y", "z", "new"}
			e.Tenants[0].Status.Peers = []v1alpha1.TenantPeer{{Name: "y", State: "agreed"}, {Name: "z", State: "waiting"}, {Name: "former", State: "agreed"}}
			spec.DeviceClasses = &v1alpha1.NameList{Allowed: []v1alpha1.PrefixPattern{"gpu.example.com"}}
			e.InForce.Profile.Rules[0].Workload.DeviceClasses = &v1alpha1.NameList{}
			e.Tenants[0].Status.Namespaces = []v1alpha1.TenantNamespace{{Name: "a", State: "open"}, {Name: "undeclared", State: "open"}}
		}, false, []string{
			"x service account ci/deploy owner group devs developer in a*, b a b missing y agreed z waiting new unknown gpu.example.com y nobody none z nobody none",
		}},
		"namespaces that everyone can list": {func(e *Evidence) { e.InForce.Selector.ListNamespaces = true }, false, []string{"Every owner and member can list all namespaces"}},
		"a preview without the right to a kind": {func(e *Evidence) { e.Review.Uncompared = []string{"Secret"} }, false, []string{
			"unknown Kinds that the preview leaves out, since you may not read them Secret", "are left out, since you may not read them: Secret",
		}},
		"no results":       {func(e *Evidence) { e.Review.Conformance = nil }, false, []string{"unknown Behaviour was not tested", "No results were given."}},
		"a broken preview": {func(e *Evidence) { e.Gap, e.Review.GapProblem = nil, "no such profile" }, false, []string{"Preview of x no such profile"}},
		"a large cluster": {func(e *Evidence) {
			for i := range 30 {
				tenant, node := e.Tenants[0].DeepCopy(), e.Cluster.Nodes[0].DeepCopy()
				tenant.Name, node.Name = fmt.Sprint("y", i), fmt.Sprint("y", i)
				e.Tenants, e.Cluster.Nodes = append(e.Tenants, *tenant), append(e.Cluster.Nodes, *node)
			}
		}, false, []string{"31 tenants like x (default) 0 no quota: 31", "y29", "By node, the worst first Name Readiness Bootstrap rules Isolation of pods Capacity in pods y0", "19 more nodes"}},
	} {
		e := example("x")
		test.change(e)
		text := textOf(render(t, e))
		for _, want := range test.want {
			if !strings.Contains(text, want) {
				t.Errorf("%s: want %q in: %s", name, want, text)
			}
		}
		// No network plugin is known here, so something is always unknown.
		if r := New(e); r.Fails(false) != test.fails || !r.Fails(true) {
			t.Errorf("%s: got the findings %v and the unknowns %v", name, r.Findings, r.Unknowns)
		}
	}
}

// troubled also has the name in its findings.
func troubled(name string) *Evidence {
	e := example(name)
	spec := &e.Tenants[0].Spec
	spec.Members = []v1alpha1.Member{{Owner: v1alpha1.Owner{Name: name}, Namespaces: []v1alpha1.NamePattern{v1alpha1.NamePattern(name)}}}
	spec.Namespaces, spec.Peers = []v1alpha1.DeclaredNamespace{{Name: name}}, []string{name}
	e.Tenants[0].Status.Usage = []v1alpha1.Usage{using(name, "1", "1")}
	e.NodeReports[0].Spec.UserNamespaces.Pods[0].Verdict, e.Selector.Status.Rules[0].State = v1alpha1.VerdictNotIsolated, "error"
	e.Review.Conformance.Add(scorecard.Result{
		Description: scorecard.Description{ID: name, Group: name, Reason: name, Remedy: name}, Outcome: "fail", Detail: name,
		Attempts: []scorecard.Attempt{{What: name, Outcome: "fail", Detail: name}},
	})
	return e
}

func TestNamesStayText(t *testing.T) {
	plain := render(t, troubled("NAME"))
	for name, shown := range map[string]string{
		`<script>alert(1)</script>`:   `<script>alert(1)</script>`,
		`"><img src=x onerror='f()'>`: `"><img src=x onerror='f()'>`,
		`</title></style>{{.}}&lt;`:   `</title></style>{{.}}&lt;`,
		"prod\u202e\u200b\x1b[2J":     `prod\u202e\u200b\x1b[2J`,
	} {
		page := render(t, troubled(name))
		if want := strings.ReplaceAll(textOf(plain), "NAME", shown); textOf(page) != want {
			t.Errorf("%q: got %s\nwant %s", name, textOf(page), want)
		}
	}
	if fetching := regexp.MustCompile(`<script|src=|url\(|@import|href="[^#d]`).FindString(plain); fetching != "" || !strings.HasPrefix(plain, Doctype) {
		t.Errorf("the page has %q, or lacks its doctype", fetching)
	}
}

func TestNoNameChangesTheMarkup(t *testing.T) {
	want := tag.FindAllString(render(t, troubled("x")), -1)
	pieces := []string{"<", ">", `"`, "'", "&", "/", "<!--", "-->", "script", "=", " ", "\n", "\x00", "\u202e"}
	holds := func(picks [8]uint8) bool {
		name := "x"
		for _, pick := range picks {
			name += pieces[int(pick)%len(pieces)]
		}
		return slices.Equal(tag.FindAllString(render(t, troubled(name)), -1), want)
	}
	if err := quick.Check(holds, &quick.Config{Rand: rand.New(rand.NewSource(1)), MaxCount: 40}); err != nil {
		t.Error(err)
	}
}

func TestResultsOfAnotherClusterAreRefused(t *testing.T) {
	e, own := example("here"), &scorecard.Results{ClusterID: "here"}
	if err := e.Attach(&scorecard.Results{ClusterID: "there"}); fmt.Sprint(err) != "these results are from the cluster there, and this is here" {
		t.Errorf("got %v", err)
	}
	if err := e.Attach(own); err != nil || e.Review.Conformance != own {
		t.Errorf("its own were not taken: %v", err)
	}
}

func TestCapacityOfANode(t *testing.T) {
	for want, test := range map[string]struct {
		verdict audit.Verdict
		maxPods int
	}{
		"12 used, 18 free":             {audit.Right, 30},
		"12 used, 18 assumed free":     {audit.Assumed, 30},
		"12 used, 18 unknown":          {audit.Unknown, 0},
		"12 used, 8 free, 10 too many": {audit.Overcommitted, 20},
		"5 used, 25 too many":          {audit.Overcommitted, 5},
	} {
		node, row := audit.Node{Verdict: test.verdict, CurrentMaxPods: 30, UsedPodIPs: 10}, nodeRow{}
		node.HostNetworkPods, node.MaxPods = 2, &test.maxPods
		if test.verdict == audit.Assumed {
			node.Assumptions = []string{"x"}
		}
		if row.setCapacity(node); strings.ReplaceAll(row.Capacity.String(), "\u00a0", " ") != want {
			t.Errorf("got %s, want %s", row.Capacity, want)
		}
	}
}
