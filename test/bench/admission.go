package main

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	admissionRounds = 400
	// policyLoadTime is longer than the API server takes to load a changed policy.
	policyLoadTime = 3 * time.Second
)

func (t *target) admission(ctx context.Context) error {
	complete, err := t.completePod(ctx)
	if err != nil {
		return err
	}
	plain := plainPod(t.governed, "bench")
	return errors.Join(
		t.compareAdmission(ctx, "Pod admission p50 in a dry run, over exempt", plain), t.compareAdmission(ctx, "The same, for a pod that needs no defaults", complete),
		t.compareCreation(ctx, "Pod creation p50, over exempt", plain), t.compareCreation(ctx, "The same, for a pod that needs no defaults", complete),
	)
}

// completePod brings along what the tool would give it.
func (t *target) completePod(ctx context.Context) (*corev1.Pod, error) {
	defaulted, pod := plainPod(t.governed, "bench"), plainPod(t.governed, "bench")
	if err := t.admin.Create(ctx, defaulted, client.DryRunAll); err != nil {
		return nil, err
	} else if len(defaulted.Spec.NodeSelector) == 0 {
		return nil, errors.New("a pod in " + t.governed + " gets no default pool, so there is nothing to measure")
	}
	key, value, _ := strings.Cut(t.pool, "=")
	pod.Spec.NodeSelector, pod.Spec.HostUsers, pod.Spec.Affinity = map[string]string{key: value}, new(false), defaulted.Spec.Affinity
	return pod, nil
}

// compareAdmission leaves out etcd, and so gives the higher ratio.
func (t *target) compareAdmission(ctx context.Context, what string, pod *corev1.Pod) error {
	return t.compare(what, pod, func(attempt *corev1.Pod, took *timings) error {
		return took.add(func() error { return t.admin.Create(ctx, attempt, client.DryRunAll) })
	})
}

// compareCreation stores each pod, with a gate that keeps the scheduler out of it, and deletes it again. Now and then a
// create loses to Kubernetes' recount of the quota after that, and its time includes the retry.
func (t *target) compareCreation(ctx context.Context, what string, pod *corev1.Pod) error {
	return t.compare(what, pod, func(attempt *corev1.Pod, took *timings) error {
		attempt.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "bulkhead.dev/bench"}}
		create := func() error { return t.admin.Create(ctx, attempt) }
		return errors.Join(took.add(func() error { return retry.RetryOnConflict(retry.DefaultRetry, create) }), t.admin.Delete(ctx, attempt))
	})
}

// compare tries a pod in its namespace and in the exempt one, in an order that turns.
func (t *target) compare(what string, pod *corev1.Pod, try func(*corev1.Pod, *timings) error) error {
	namespaces := []string{pod.Namespace, t.exempt}
	var took [2]timings
	for turn := range 2 * admissionRounds {
		i, attempt := (turn+turn/2)%2, pod.DeepCopy()
		attempt.Namespace = namespaces[i]
		if err := try(attempt, &took[i]); err != nil {
			return err
		}
	}
	reportRatio(what, took)
	return nil
}

// reportRatio compares the medians.
func reportRatio(what string, took [2]timings) {
	ours, base := took[0].percentile(50), took[1].percentile(50)
	report(what, "%.2fx (%s over %s)", ours.Seconds()/base.Seconds(), milliseconds(ours), milliseconds(base))
}

// leastPolicies are the least that any tool could have the API server do in t0-0: a constant patch that gives a pod what
// Bulkhead does, and a rule that admits everything. A failed test is the cheapest way to leave a pod as it is.
const leastPolicies = `apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: bench-floor}
spec:
  reinvocationPolicy: IfNeeded
  matchConstraints: ` + newPodsInGoverned + `
  matchConditions: [{name: readInPlace, expression: "true"}]
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |
          has(object.spec.hostUsers) ? [JSONPatch{op: 'test', path: '/kind', value: ''}] : [
            JSONPatch{op: 'add', path: '/spec/hostUsers', value: false},
            JSONPatch{op: 'add', path: '/spec/nodeSelector', value: {'pool': 'pool-0'}},
            JSONPatch{op: 'add', path: '/spec/affinity', value: {'nodeAffinity': {'requiredDuringSchedulingIgnoredDuringExecution': {'nodeSelectorTerms': [
              {'matchExpressions': [{'key': dyn('bulkhead.dev/user-namespaces'), 'operator': dyn('NotIn'), 'values': dyn(['unfit'])}]}]}}}}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: bench-floor}, spec: {policyName: bench-floor}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: bench-floor}
spec:
  matchConstraints: ` + newPodsInGoverned + `
  validations: [{expression: "true"}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: bench-floor}, spec: {policyName: bench-floor, validationActions: [Deny]}}`

const newPodsInGoverned = `{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: t0-0}},
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}`

// floors takes the cost of admission apart, by switching pieces of it off while the controller is stopped.
func (s *site) floors(ctx context.Context) error {
	complete, err := s.completePod(ctx)
	if err != nil {
		return err
	}
	least := func(verb string) error {
		defer time.Sleep(policyLoadTime)
		return s.Run(ctx, leastPolicies, "kubectl", verb, "-f", "-").Err
	}
	return errors.Join(
		s.unbind(ctx, "mutating", "bulkhead-pod-defaults"),
		s.compareAdmission(ctx, "A complete pod, with the rules and no mutation", complete),
		s.unbind(ctx, "validating", "bulkhead-pods"),
		s.compareAdmission(ctx, "The same, with only Kubernetes' own checks", complete),
		s.compareCreation(ctx, "The same, stored", complete),
		least("create"),
		s.compareAdmission(ctx, "A plain pod, with a constant patch and no real rule", plainPod(s.governed, "bench")),
		s.compareAdmission(ctx, "The same, for a pod that needs no defaults", complete),
		least("delete"), s.startController(ctx), s.awaitEnforced(ctx),
	)
}
