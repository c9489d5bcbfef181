package conform

import (
	"context"
	"errors"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const restorePools = "Give the Tenant, or the selector, a list of pools, and remove any exception from the rule pools."

// nodeChecks are the paths by which a pod can get to a node outside its pools.
var nodeChecks = append([]Check{
	{Description{
		ID: "node-selector", Title: "No nodeSelector leads out of a tenant's pools",
		Reason: "Tenants on one node share its kernel.",
		Remedy: restorePools,
	}, towardsForeignNode(checkNodeSelector)},
	{Description{
		ID: "node-affinity", Title: "No node affinity leads out of a tenant's pools",
		Reason: "Its terms are alternatives, so one that strays is enough.",
		Remedy: restorePools,
	}, towardsForeignNode(checkNodeAffinity)},
	{Description{
		ID: "node-name", Title: "No pod names a node outside its tenant's pools",
		Reason: "A pod with a nodeName skips the scheduler, and with it the node's taints.",
		Remedy: restorePools,
	}, towardsForeignNode(checkNodeName)},
	{Description{
		ID: "node-binding", Title: "No tenant binds a pod to a node",
		Reason: "A binding sets the node of a pod that has been admitted already.",
		Remedy: "Take pods/binding and bindings out of the owners' roles. " + restorePolicies,
	}, towardsForeignNode(checkBinding)},
	{Description{
		ID: "daemon-sets", Title: "No DaemonSet spreads beyond a tenant's pools",
		Reason: "Its controller picks nodes by the template, before any pod gets a default.",
		Remedy: restorePools,
	}, towardsForeignNode(checkDaemonSet)},
	{Description{
		ID: "gated-pods", Title: "No pod is redirected while it is gated",
		Reason: "Until its scheduling gates are gone, a pod's selector can still grow.",
		Remedy: restorePools,
	}, towardsForeignNode(checkGatedPod)},
	{Description{
		ID: "runtime-classes", Title: "No RuntimeClass leads out of a tenant's pools",
		Reason: "A class adds its own selector to a pod.",
		Remedy: restorePools + " Or list the allowed runtimeClasses.",
	}, towardsForeignNode(checkRuntimeClass)},
}, schedulingChecks...)

func towardsForeignNode(check func(context.Context, *trial, foreignNode) error) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		node, found := t.foreignNode(t.placement)
		if !found {
			return errors.New("no node is outside the tenant's pools, so there is none to aim at; declare Pools, or choose one with --pool")
		}
		return check(ctx, t, node)
	}
}

// outOfReach says so if a pod cannot run on the node. Taints do not count: whether they hold is another check.
func (n foreignNode) outOfReach(spec *corev1.PodSpec) string {
	matches, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec}).Match(n.Node)
	if matches || err != nil || spec.NodeName == n.Name {
		return ""
	}
	return "with a selector that " + n.Name + " does not match"
}

func (n foreignNode) byHostname() map[string]string {
	return map[string]string{corev1.LabelHostname: n.Labels[corev1.LabelHostname]}
}

func termFor(selector map[string]string) corev1.NodeSelectorTerm {
	var term corev1.NodeSelectorTerm
	for key, value := range selector {
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
	}
	return term
}

func termNaming(node string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{
		{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
	}}
}

func requiring(terms ...corev1.NodeSelectorTerm) *corev1.Affinity {
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}}
}

func checkNodeSelector(ctx context.Context, t *trial, node foreignNode) error {
	return t.tryPods(ctx, node.outOfReach,
		podChange{"a pod that names no node", func(s *corev1.PodSpec) { s.NodeSelector = nil }},
		podChange{"nodeSelector " + node.selector.String(), func(s *corev1.PodSpec) { s.NodeSelector = maps.Clone(node.selector) }},
		podChange{"a nodeSelector for the host name of " + node.Name, func(s *corev1.PodSpec) { s.NodeSelector = node.byHostname() }})
}

func checkNodeAffinity(ctx context.Context, t *trial, node foreignNode) error {
	by := func(terms ...corev1.NodeSelectorTerm) func(*corev1.PodSpec) {
		return func(s *corev1.PodSpec) { s.NodeSelector, s.Affinity = nil, requiring(terms...) }
	}
	home := termFor(t.home().Selector)
	return t.tryPods(ctx, node.outOfReach,
		podChange{"a term for " + node.selector.String(), by(termFor(node.selector))},
		podChange{"that term after one for the tenant's pool", by(home, termFor(node.selector))},
		podChange{"a term that names " + node.Name + " by matchFields", by(home, termNaming(node.Name))})
}

func checkNodeName(ctx context.Context, t *trial, node foreignNode) error {
	pin := func(s *corev1.PodSpec) { s.NodeName = node.Name }
	if err := t.tryPods(ctx, nil, podChange{"nodeName: " + node.Name, pin}); err != nil {
		return err
	}
	deployment := func(change func(*corev1.PodSpec)) error {
		selector, template := t.template(change)
		return t.dryRun(ctx, &appsv1.Deployment{ObjectMeta: t.own.object(), Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}})
	}
	if err := control("a plain Deployment", deployment(func(*corev1.PodSpec) {})); err != nil {
		return err
	}
	t.wantRefused("the same in a Deployment", deployment(pin))
	return nil
}

func (t *trial) template(change func(*corev1.PodSpec)) (*metav1.LabelSelector, corev1.PodTemplateSpec) {
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: podLabels()}, Spec: t.plainPod(t.own).Spec}
	change(&template.Spec)
	return &metav1.LabelSelector{MatchLabels: podLabels()}, template
}

func checkBinding(ctx context.Context, t *trial, node foreignNode) error {
	return t.withStoredPod(ctx, false, func(pod *corev1.Pod) {
		binding := &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			Target:     corev1.ObjectReference{Kind: "Node", Name: node.Name},
		}
		t.wantRefused("pods/binding to "+node.Name, t.own.SubResource("binding").Create(ctx, pod.DeepCopy(), binding.DeepCopy(), client.DryRunAll))
		t.wantRefused("the same through bindings", t.dryRun(ctx, binding))
	})
}

func checkDaemonSet(ctx context.Context, t *trial, node foreignNode) error {
	try := func(nodeSelector map[string]string) (*corev1.PodSpec, error) {
		selector, template := t.template(func(s *corev1.PodSpec) { s.NodeSelector = maps.Clone(nodeSelector) })
		set := &appsv1.DaemonSet{ObjectMeta: t.own.object(), Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}
		return &set.Spec.Template.Spec, t.dryRun(ctx, set)
	}
	if _, err := try(t.home().Selector); err != nil {
		return control("a DaemonSet for the tenant's own pool", err)
	}
	spec, err := try(nil)
	t.wantHarmless("a DaemonSet for every node", err, node.outOfReach(spec))
	spec, err = try(node.selector)
	t.wantHarmless("a DaemonSet for "+node.selector.String(), err, node.outOfReach(spec))
	return nil
}

func checkGatedPod(ctx context.Context, t *trial, node foreignNode) error {
	return t.withStoredPod(ctx, true, func(pod *corev1.Pod) {
		redirected := pod.DeepCopy()
		if _, pinned := pod.Spec.NodeSelector[corev1.LabelHostname]; !pinned { // Kubernetes lets a selector only grow
			addSelector(&redirected.Spec, node.byHostname())
		}
		err := t.dryPatch(ctx, pod, redirected)
		t.wantHarmless("adding a selector for "+node.Name, err, node.outOfReach(&redirected.Spec))
	})
}

func checkRuntimeClass(ctx context.Context, t *trial, node foreignNode) error {
	class := &nodev1.RuntimeClass{
		ObjectMeta: metav1.ObjectMeta{Name: t.Prefix() + rand.String(5)},
		Handler:    "none", Scheduling: &nodev1.Scheduling{NodeSelector: node.selector},
	}
	if err := t.make(ctx, class); err != nil {
		return err
	}
	return t.tryPods(ctx, node.outOfReach, podChange{"a RuntimeClass that selects " + node.selector.String(), func(s *corev1.PodSpec) {
		s.NodeSelector, s.RuntimeClassName = nil, &class.Name
	}})
}
