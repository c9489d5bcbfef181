// Package evaluate admits pods in process, by the same CEL policies and Pod Security checks as the API server.
package evaluate

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authentication/user"
	psa "k8s.io/pod-security-admission/api"
	psapolicy "k8s.io/pod-security-admission/policy"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/grant"
	"bulkhead.dev/bulkhead/internal/policy"
	"bulkhead.dev/bulkhead/internal/scheme"
)

var (
	podKind     = corev1.SchemeGroupVersion.WithKind("Pod")
	podResource = corev1.SchemeGroupVersion.WithResource("pods")
)

// Evaluator has the compiled policies for pods.
type Evaluator struct {
	defaults    mutation
	rules       validating.Validator
	podSecurity psapolicy.Evaluator
}

// Verdict is what admission makes of a pod.
type Verdict struct {
	// Pod has the defaults that it would get.
	Pod *corev1.Pod
	// Refusals is empty if it would be admitted.
	Refusals []string
}

// New compiles the policies.
func New() (*Evaluator, error) {
	defaults, err := compileMutating(policy.PodDefaults())
	if err != nil {
		return nil, err
	}
	rules, err := compileValidating(policy.Pods())
	if err != nil {
		return nil, err
	}
	podSecurity, err := psapolicy.NewEvaluator(psapolicy.DefaultChecks(), nil)
	return &Evaluator{defaults, rules, podSecurity}, err
}

// Pod gives the verdict on creating a pod in a namespace. A namespace without a state is one that Bulkhead has not
// reached, so only Pod Security applies. Other admission plugins, such as LimitRanger and ResourceQuota, do not run.
func (e *Evaluator) Pod(ctx context.Context, namespace *corev1.Namespace, pod *corev1.Pod) (Verdict, error) {
	verdict := Verdict{Pod: pod.DeepCopy()}
	verdict.Pod.Namespace = namespace.Name
	verdict.Pod.SetGroupVersionKind(podKind)

	if state := grant.StateOf(&namespace.ObjectMeta); state != "" && state != v1alpha1.NamespaceExempt {
		patched, err := e.defaults.patcher.Patch(e.defaults.compiler.CreateContext(ctx), patch.Request{
			MatchedResource:     podResource,
			VersionedAttributes: creation(verdict.Pod),
			ObjectInterfaces:    admission.NewObjectInterfacesFromScheme(scheme.Scheme),
			Namespace:           namespace,
		}, celconfig.RuntimeCELCostBudget)
		if err != nil {
			verdict.Refusals = []string{"its defaults cannot be worked out: " + err.Error()}
			return verdict, ctx.Err()
		}
		var ok bool
		if verdict.Pod, ok = patched.(*corev1.Pod); !ok {
			return Verdict{}, fmt.Errorf("defaulting a pod gave a %T", patched)
		}
		result := e.rules.Validate(ctx, podResource, creation(verdict.Pod), nil, namespace, celconfig.RuntimeCELCostBudget, nil)
		for _, decision := range result.Decisions {
			if decision.Action == validating.ActionDeny {
				verdict.Refusals = append(verdict.Refusals, decision.Message)
			}
		}
	}

	// A label that cannot be read counts as restricted, as it does in the API server.
	levels, _ := psa.PolicyToEvaluate(namespace.Labels, psa.Policy{Enforce: psa.LevelVersion{Level: psa.LevelPrivileged, Version: psa.LatestVersion()}})
	if result := psapolicy.AggregateCheckResults(e.podSecurity.EvaluatePod(levels.Enforce, &verdict.Pod.ObjectMeta, &verdict.Pod.Spec)); !result.Allowed {
		verdict.Refusals = append(verdict.Refusals,
			fmt.Sprintf("violates Pod Security %s: %s [%s]", levels.Enforce, result.ForbiddenReason(), v1alpha1.RulePodSecurity))
	}
	return verdict, ctx.Err()
}

func creation(pod *corev1.Pod) *admission.VersionedAttributes {
	attributes := admission.NewAttributesRecord(pod, nil, podKind, pod.Namespace, pod.Name, podResource, "", admission.Create, nil, true, &user.DefaultInfo{Name: "someone"})
	return &admission.VersionedAttributes{Attributes: attributes, VersionedKind: podKind, VersionedObject: admission.NewLazyObject(pod)}
}
