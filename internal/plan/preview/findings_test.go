package preview

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/admission/evaluate"
	"bulkhead.dev/bulkhead/internal/admission/grant"
	"bulkhead.dev/bulkhead/internal/plan"
)

func deployment(t *testing.T, namespace, name, container string) *appsv1.Deployment {
	return parse[appsv1.Deployment](t, fmt.Sprintf("metadata: {namespace: %s, name: %s, uid: %[2]s}, "+
		"spec: {template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: app, %s}]}}}", namespace, name, container))
}

func podOf(t *testing.T, owner, spec string) *corev1.Pod {
	return parse[corev1.Pod](t, "metadata: {namespace: oil-dev, name: p, uid: p, ownerReferences: [{controller: true, uid: "+owner+"}]}, spec: {"+spec+"}")
}

func withAPIServer(c *plan.Configuration) {
	c.Facts.APIServer = []netip.AddrPort{netip.MustParseAddrPort("10.0.0.1:6443")}
}

func TestALivePodShowsWhatInjectorsAdd(t *testing.T) {
	const main = "containers: [{name: main, image: app}], "
	for _, tc := range []struct {
		live     string
		injected bool
		want     string
	}{
		{main + "initContainers: [{name: mesh, image: mesh, securityContext: {capabilities: {add: [NET_ADMIN]}}}]", true, "capabilities"},
		{main + "tolerations: [{key: spot, operator: Exists}]", true, "spot"},
		{main + "tolerations: [{key: spot, operator: Exists}]", false, ""}, // the injector has gone
		{main + "nodeName: n1, nodeSelector: {pool: gpu}", true, ""},       // an earlier default
	} {
		cluster := oilDev(t)
		grant.Grant{State: v1alpha1.NamespaceOpen, Placement: &grant.Placement{Keys: []string{"pool"}}}.Write(&cluster.Namespaces[0].ObjectMeta)
		cluster.Injected = tc.injected
		cluster.Workloads.Add(deployment(t, "oil-dev", "web", ""))
		cluster.Workloads.Add(podOf(t, "web", tc.live))
		if got := strings.Join(gapOf(t, cluster).RefusedWorkloads.Examples, ""); !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}

func TestConnectionsThatWouldBeCut(t *testing.T) {
	web := func(more string) evaluate.Object {
		return parse[corev1.Service](t, "metadata: {name: web}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}], "+more+"}")
	}
	ingress := parse[networkingv1.Ingress](t, "metadata: {name: shop}, spec: {rules: [{http: {paths: [{backend: {service: {name: web, port: {name: http}}}}]}}]}")
	door := func(from string) evaluate.Object {
		return parse[networkingv1.NetworkPolicy](t, "metadata: {namespace: oil-dev, name: door}, spec: {ingress: [{from: ["+from+"], ports: [{port: 8080}]}]}")
	}
	route := parse[unstructured.Unstructured](t, "apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: shop}, spec: {rules: [{backendRefs: [{name: web, port: 80}]}]}")
	binding := parse[rbacv1.RoleBinding](t, "metadata: {name: reads}, subjects: [{kind: ServiceAccount, name: default}]")
	for _, tc := range []struct {
		name, caller string
		objects      []evaluate.Object
		proposed     evaluate.Object
		want         string
	}{
		{"an unused Service", "", []evaluate.Object{web("")}, nil, ""},
		{"a load balancer", "", []evaluate.Object{web("type: LoadBalancer")}, nil, "Service web"},
		{"with its range", "", []evaluate.Object{web("type: LoadBalancer")}, door("{ipBlock: {cidr: 192.0.2.0/24}}"), ""},
		{"an Ingress", "", []evaluate.Object{web(""), ingress}, nil, "Ingress shop"},
		{"with a door", "", []evaluate.Object{web(""), ingress}, door("{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: gateway}}}"), ""},
		{"one that is closed already", "", []evaluate.Object{web(""), ingress, door("{podSelector: {}}")}, nil, ""},
		{"a route", "", []evaluate.Object{web(""), route}, nil, "HTTPRoute shop"},
		{"an operator", "", []evaluate.Object{binding}, nil, "Deployment web"},
		{"a caller", "http://web.oil-dev/cart", []evaluate.Object{web("")}, nil, "Deployment caller"},
		{"by the full name", "--to=web.oil-dev.svc.cluster.local:80", []evaluate.Object{web("")}, nil, "Deployment caller"},
		{"with a port", "web.oil-dev:80", []evaluate.Object{web("")}, nil, "Deployment caller"},
		{"with a port that it lacks", "web.oil-dev:81", []evaluate.Object{web("")}, nil, ""},
		{"of another domain", "web.oil-dev.example.com", []evaluate.Object{web("")}, nil, ""},
	} {
		cluster := oilDev(t)
		cluster.Namespaces = append(cluster.Namespaces, *parse[corev1.Namespace](t, "metadata: {name: gas}"))
		if cluster.Judged = map[string][]evaluate.Object{"oil-dev": tc.objects}; tc.proposed != nil {
			cluster.Proposal.Objects = []evaluate.Object{tc.proposed}
		}
		cluster.Workloads.Add(deployment(t, "oil-dev", "web", ""))
		cluster.Workloads.Add(deployment(t, "gas", "caller", fmt.Sprintf("args: [%q]", tc.caller)))
		var got string
		for _, connection := range gapOf(t, cluster, withAPIServer).Connections {
			got += connection.Kind + " " + connection.Name
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestAWebhookNeedsAnOpeningFromWhereTheAPIServerCalls(t *testing.T) {
	const system = "{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}"
	for _, tc := range []struct {
		from        string
		tunnel, cut bool
	}{
		{"{ipBlock: {cidr: 10.0.0.0/24}}", false, false}, {"{ipBlock: {cidr: 198.51.100.0/24}}", false, true},
		{system, false, true}, {system, true, false}, {"{ipBlock: {cidr: 10.0.0.0/24}}", true, true},
	} {
		cluster := oilDev(t)
		cluster.Namespaces = append(cluster.Namespaces, *parse[corev1.Namespace](t, "metadata: {name: kube-system, labels: {kubernetes.io/metadata.name: kube-system}}"))
		cluster.Judged = map[string][]evaluate.Object{"oil-dev": {parse[corev1.Service](t, "metadata: {name: hook}, spec: {selector: {app: hook}, ports: [{port: 443}]}")}}
		cluster.Callees = []Callee{{Service: types.NamespacedName{Namespace: "oil-dev", Name: "hook"}, Port: 443}}
		cluster.Proposal.Objects = []evaluate.Object{parse[networkingv1.NetworkPolicy](t, "metadata: {namespace: oil-dev, name: door}, spec: {ingress: [{from: ["+tc.from+"]}]}")}
		if cluster.Workloads.Add(deployment(t, "oil-dev", "hook", "")); tc.tunnel {
			cluster.Workloads.Add(deployment(t, "kube-system", "konnectivity-agent", ""))
		}
		if gap := gapOf(t, cluster, withAPIServer); (gap.CutOff.Count == 1) != tc.cut {
			t.Errorf("%+v: got %v", tc, gap.Connections)
		}
	}
}

func TestTrafficThatWouldBeLost(t *testing.T) {
	cluster := oilDev(t)
	cluster.Workloads.Add(deployment(t, "oil-dev", "web", ""))
	cluster.Workloads.Add(deployment(t, "oil-dev", "db", ""))
	cluster.Judged = map[string][]evaluate.Object{"oil-dev": {parse[networkingv1.NetworkPolicy](t, "metadata: {namespace: oil-dev, name: db}, spec: {podSelector: {matchLabels: {app: db}}}")}}
	want := []string{
		"Namespace oil-dev loses egress to everyone; it keeps 0.0.0.0/0 (but not 10.0.0.0/8, 100.64.0.0/10 and 7 more), 169.254.0.0/16 on 53, " +
			"namespace kube-system on 53, namespace oil-dev, namespace openshift-dns on 5353, tenant oil",
		"Namespace oil-dev, for Deployment web, loses ingress from everyone; it keeps namespace oil-dev, tenant oil",
	}
	if gap := gapOf(t, cluster); gap.Fails() || !cmp.Equal(want, gap.LostTraffic.Examples) {
		t.Error(cmp.Diff(want, gap.LostTraffic.Examples), gap.Preview)
	}
}

func TestLimitsAndQuotasThatWouldClash(t *testing.T) {
	const template = "{apiVersion: v1, kind: LimitRange, metadata: {name: ours}, spec: {limits: [{type: Container, defaultRequest: {cpu: 10m}}]}}"
	for _, tc := range []struct {
		template, limits, own, tenant, want string
		refused                             int32
	}{
		{limits: "min: {cpu: 50m}"}, // the shipped one gives way
		{template: template, limits: "min: {memory: 1Mi}"},
		{template: template, limits: "min: {cpu: 50m}", want: "LimitRange ours gives a cpu request of 10m, and LimitRange own needs at least 50m", refused: 1},
		{template: template, limits: "defaultRequest: {cpu: 50m}", want: "a pod gets either at random"},
		{own: "count/networkpolicies.networking.k8s.io: 0", want: "ResourceQuota own has no room for NetworkPolicy bulkhead-default-deny"},
		{tenant: "hard: {requests.memory: 2Gi}"},
		{tenant: "hard: {requests.memory: 1Gi}", want: "Tenant oil: it uses 2Gi of requests.memory, and its quota is 1Gi"},
		{tenant: "hard: {requests.memory: 4Gi}, bounds: [{namespaces: [oil-*], cap: {requests.memory: 1Gi}}]", want: "its cap in the tenant's quota is 1Gi"},
	} {
		cluster := oilDev(t)
		cluster.LimitRanges = map[string][]corev1.LimitRange{"oil-dev": {*parse[corev1.LimitRange](t, "metadata: {name: own}, spec: {limits: [{type: Container, "+tc.limits+"}]}")}}
		cluster.Quotas = map[string][]corev1.ResourceQuota{"oil-dev": {*parse[corev1.ResourceQuota](t, "metadata: {name: own}, spec: {hard: {"+tc.own+"}}")}}
		cluster.Tenants["oil"].Spec.Quota = parse[v1alpha1.Quota](t, tc.tenant)
		cluster.Workloads.Add(deployment(t, "oil-dev", "web", ""))
		cluster.Workloads.Add(podOf(t, "web", "containers: [{name: main, resources: {requests: {memory: 2Gi}}}]"))
		gap := gapOf(t, cluster, func(c *plan.Configuration) {
			if tc.template != "" {
				c.Catalog.Add(parse[v1alpha1.NamespaceTemplate](t, "metadata: {name: ours, annotations: {"+v1alpha1.AutoApplyAnnotation+": 'true'}}, spec: {objects: ["+tc.template+"]}"))
			}
		})
		if got := strings.Join(gap.AllClashes, "\n"); !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") || gap.RefusedWorkloads.Count != tc.refused {
			t.Errorf("%+v: got %q, and %v", tc, got, gap.RefusedWorkloads)
		}
	}
}

func TestWhoGetsWhichProfile(t *testing.T) {
	const present = "enforce: lax, warn: next, assignments: [{tenants: [gas], enforce: own}]"
	oil := Scope{Tenants: []v1alpha1.NamePattern{"oil"}}
	file := []evaluate.Object{parse[v1alpha1.SecurityProfileSelector](t, "spec: {assignments: [{tenants: [oil], enforce: filed}]}")}
	for want, proposal := range map[string]Proposal{
		"next own":  {},
		"new own":   {Profile: "new"},
		"mine own":  {Profile: "mine", Scope: oil},
		"lax own":   {DeletedPools: []string{"old"}},
		"filed lax": {Objects: file},
		"both lax":  {Profile: "both", Scope: oil, Objects: file},
		"all all":   {Profile: "ignored", Scope: oil, Selector: &v1alpha1.SecurityProfileSelectorSpec{Enforce: "all"}},
	} {
		spec, err := proposal.SelectorAfter(*parse[v1alpha1.SecurityProfileSelectorSpec](t, present))
		ofOil, _ := spec.ProfilesOf("oil", "oil-dev")
		ofGas, _ := spec.ProfilesOf("gas", "gas-dev")
		if got := ofOil + " " + ofGas; got != want || err != nil {
			t.Errorf("got %s, want %s: %v", got, want, err)
		}
	}
}
