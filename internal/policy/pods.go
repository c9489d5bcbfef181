package policy

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// The rules for pods are shared by pods and by workloads' templates. They read these variables:
//
//	spec         the pod's spec
//	template     whether it is a template, whose pods will still get their defaults
//	tolerations  the tolerations to judge
//	images       the images to judge

// podGrantVariable gives mirror pods no rules: they only show what a kubelet already runs.
var podGrantVariable = variable("grant", isNode+" ? {} : "+grantVariable.Expression)

func podVariables(spec, template string) []admissionv1.Variable {
	return slices.Concat(
		[]admissionv1.Variable{podGrantVariable, variable("spec", spec), variable("template", template)},
		poolVariables, userNamespaceVariables,
	)
}

var wholePodVariables = []admissionv1.Variable{
	variable("tolerations", tolerationsOf("variables.spec")),
	variable("images", imagesOf("variables.spec")),
}

func podRules() []admissionv1.Validation {
	return slices.Concat(
		[]admissionv1.Validation{notCordoned("true"), noNodeName(), inPools("true")},
		[]admissionv1.Validation{offControlPlane(), allowedTolerations(), podAffinityInTenant(), inUserNamespace()},
		podClasses(),
		[]admissionv1.Validation{allowedRegistries()},
	)
}

// PodDefaults returns the one mutation of pods.
func PodDefaults() Mutating {
	return Mutating{Name: "bulkhead-pod-defaults", Spec: admissionv1.MutatingAdmissionPolicySpec{
		MatchConstraints: governed(requests(onCreate, "", "pods")),
		Variables:        slices.Concat(podVariables("object.spec", "false"), poolDefaultVariables, tolerationDefaultVariables),
		Mutations:        patch(defaultHostUsers(), defaultPools(), defaultTolerations(), defaultPriorityClass()),
	}}
}

// Pods returns the policy that judges new pods, after every mutation.
func Pods() Validating {
	return Validating{Name: "bulkhead-pods", Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: governed(requests(onCreate, "", "pods")),
		Variables:        slices.Concat(podVariables("object.spec", "false"), wholePodVariables),
		Validations:      append([]admissionv1.Validation{namespaceOpen()}, podRules()...),
	}}
}

// podUpdates judges only what an update adds, so that a pod older than a rule can still be labelled and finalized.
func podUpdates() Validating {
	return Validating{Name: "bulkhead-pod-updates", Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: governed(requests(onUpdate, "", "pods", "pods/ephemeralcontainers")),
		MatchConditions:  []admissionv1.MatchCondition{condition("spec-changes", "object.spec != oldObject.spec")},
		Variables: append(podVariables("object.spec", "false"),
			variable("oldTolerations", tolerationsOf("oldObject.spec")),
			variable("oldImages", imagesOf("oldObject.spec")),
			variable("tolerations", tolerationsOf("variables.spec")+".filter(t, !(t in variables.oldTolerations))"),
			variable("images", imagesOf("variables.spec")+".filter(image, !(image in variables.oldImages))"),
		),
		Validations: []admissionv1.Validation{
			notCordoned("request.?subResource.orValue('') == 'ephemeralcontainers' || variables.images.size() > 0"),
			inPools("has(oldObject.spec.schedulingGates)"),
			allowedTolerations(),
			allowedRegistries(),
		},
	}}
}

// workloads gives the refusal at kubectl apply that a controller would otherwise leave in an event. An unchanged
// template is not judged, so that a workload can always be scaled.
func workloads() Validating {
	specOf := func(object string) string {
		return "(request.kind.kind == 'CronJob' ? dyn(" + object + ").spec.jobTemplate : dyn(" + object + ")).spec.template.spec"
	}
	return Validating{Name: "bulkhead-workloads", Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: governed(
			requests(onWrite, "", "replicationcontrollers"),
			requests(onWrite, "apps", "daemonsets", "deployments", "replicasets", "statefulsets"),
			requests(onWrite, "batch", "cronjobs", "jobs"),
		),
		MatchConditions: []admissionv1.MatchCondition{
			condition("template-changes", "oldObject == null || "+specOf("object")+" != "+specOf("oldObject")),
		},
		Variables:   slices.Concat(podVariables(specOf("object"), "true"), wholePodVariables),
		Validations: append(podRules(), daemonSetSelectsPool()),
	}}
}
