package main

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	admissionac "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	metaac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

const policyName = "example-no-latest-images"

func reconcile(ctx context.Context, c client.Client) error {
	var selector v1alpha1.SecurityProfileSelector
	if err := c.Get(ctx, client.ObjectKey{Name: v1alpha1.SelectorName}, &selector); err != nil {
		return client.IgnoreNotFound(err)
	}

	// The status lists the rules in force, also while spec.enforce names a broken profile.
	var enforced []v1alpha1.RuleReference
	for _, rule := range selector.Status.Rules {
		if ours(rule.RuleReference) {
			enforced = append(enforced, rule.RuleReference)
		}
	}
	if err := setEnforcement(ctx, c, len(enforced) > 0); err != nil {
		return err
	}
	if len(enforced) > 0 {
		progress := v1alpha1.RuleProgress{State: v1alpha1.RuleEnforced, Message: "new pods cannot use images tagged latest"}
		if err := report(ctx, c, selector.Status.Enforce, v1alpha1.ModeEnforce, enforced, progress); err != nil {
			return err
		}
	}

	if selector.Status.Preview == "" || selector.Status.Preview == selector.Status.Enforce {
		return nil
	}
	var previewed v1alpha1.SecurityProfile
	if err := c.Get(ctx, client.ObjectKey{Name: selector.Status.Preview}, &previewed); err != nil {
		return err
	}
	progress, err := gap(ctx, c)
	if err != nil {
		return err
	}
	rules := slices.DeleteFunc(previewed.Spec.Rules, func(rule v1alpha1.RuleReference) bool { return !ours(rule) })
	return report(ctx, c, previewed.Name, v1alpha1.ModePreview, rules, progress)
}

func ours(rule v1alpha1.RuleReference) bool {
	return rule.APIGroup == "example.com" && rule.Kind == "ImageRule"
}

// report applies this controller's entries, and leaves those of others alone.
func report(ctx context.Context, c client.Client, name string, mode v1alpha1.ProfileMode, rules []v1alpha1.RuleReference, progress v1alpha1.RuleProgress) error {
	var status v1alpha1.SecurityProfileStatus
	for _, rule := range rules {
		status.Reports = append(status.Reports, v1alpha1.RuleReport{RuleStatus: v1alpha1.RuleStatus{RuleReference: rule, RuleProgress: progress}, Mode: mode})
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	if err != nil {
		return err
	}
	profile := &unstructured.Unstructured{Object: map[string]any{"status": fields}}
	profile.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.KindSecurityProfile))
	profile.SetName(name)
	return c.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(profile), client.FieldOwner("image-rule-controller"), client.ForceOwnership)
}

func gap(ctx context.Context, c client.Client) (v1alpha1.RuleProgress, error) {
	progress := v1alpha1.RuleProgress{State: v1alpha1.RuleNeeded, Message: "pods with images tagged latest would be refused"}
	var pods corev1.PodList
	err := c.List(ctx, &pods)
	for _, pod := range pods.Items {
		progress.Total++
		if !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return strings.HasSuffix(c.Image, ":latest") }) {
			progress.Done++
		} else if len(progress.Examples) < v1alpha1.MaxExamples {
			progress.Examples = append(progress.Examples, pod.Namespace+"/"+pod.Name)
		}
	}
	return progress, err
}

func setEnforcement(ctx context.Context, c client.Client, on bool) error {
	if !on {
		return client.IgnoreNotFound(c.Delete(ctx, &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: policyName}}))
	}
	newPods := admissionac.MatchResources().
		WithResourceRules(admissionac.NamedRuleWithOperations().
			WithOperations(admissionv1.Create).WithAPIGroups("").WithAPIVersions("v1").WithResources("pods")).
		WithNamespaceSelector(metaac.LabelSelector().WithMatchLabels(map[string]string{v1alpha1.StateLabel: string(v1alpha1.NamespaceOpen)}))
	err := c.Apply(ctx, admissionac.ValidatingAdmissionPolicy(policyName).WithSpec(admissionac.ValidatingAdmissionPolicySpec().
		WithMatchConstraints(newPods).
		WithValidations(admissionac.Validation().
			WithExpression("object.spec.containers.all(c, !c.image.endsWith(':latest'))").
			WithMessage("an image is tagged latest; name a version"))))
	if err != nil {
		return err
	}
	return c.Apply(ctx, admissionac.ValidatingAdmissionPolicyBinding(policyName).WithSpec(
		admissionac.ValidatingAdmissionPolicyBindingSpec().WithPolicyName(policyName).WithValidationActions(admissionv1.Deny)))
}
