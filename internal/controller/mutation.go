package controller

import (
	"context"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	admissionv1beta1 "k8s.io/api/admissionregistration/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/policy"
	"bulkhead.dev/bulkhead/internal/survey"
	"bulkhead.dev/bulkhead/internal/webhook"
)

const mutatingPolicy = "MutatingAdmissionPolicy"

var (
	webhookKind = admissionv1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration")
	// The beta has the same fields as v1.
	policyVersions = map[v1alpha1.Mutation]schema.GroupVersion{
		v1alpha1.MutationByPolicy:     admissionv1.SchemeGroupVersion,
		v1alpha1.MutationByBetaPolicy: admissionv1beta1.SchemeGroupVersion,
	}
)

// bestMutation returns the best way that the cluster has to fill in defaults.
func bestMutation(kinds *survey.Kinds) v1alpha1.Mutation {
	for _, mutation := range []v1alpha1.Mutation{v1alpha1.MutationByPolicy, v1alpha1.MutationByBetaPolicy} {
		if kinds.Scope(policyVersions[mutation].WithKind(mutatingPolicy)) != "" {
			return mutation
		}
	}
	return v1alpha1.MutationByWebhook
}

func mutationKinds(mutation v1alpha1.Mutation) []schema.GroupVersionKind {
	version, inServer := policyVersions[mutation]
	if !inServer {
		return []schema.GroupVersionKind{webhookKind}
	}
	return []schema.GroupVersionKind{webhookKind, version.WithKind(mutatingPolicy), version.WithKind(mutatingPolicy + "Binding")}
}

// mutatingObjects returns nothing where the API server cannot run the policies.
func mutatingObjects(mutation v1alpha1.Mutation, policies ...policy.Mutating) []*unstructured.Unstructured {
	version, inServer := policyVersions[mutation]
	if !inServer {
		return nil
	}
	var objects []*unstructured.Unstructured
	for _, p := range policies {
		for _, object := range marked(p.Objects()) {
			object.SetAPIVersion(version.String())
			objects = append(objects, object)
		}
	}
	return objects
}

// webhookObjects returns the webhook's configuration while it is needed. After an upgrade that is for a while longer,
// since not every API server of the cluster may have the policies yet. Defaulting twice changes nothing.
func (e *env) webhookObjects(ctx context.Context, mutation v1alpha1.Mutation, namespaces policy.Namespaces) ([]*unstructured.Unstructured, error) {
	if version, inServer := policyVersions[mutation]; inServer {
		successor := e.store.Get(version.WithKind(mutatingPolicy+"Binding"), "", policy.PodDefaults().Name)
		if e.webhook.Address == "" || e.store.Get(webhookKind, "", webhook.Name) == nil ||
			(successor != nil && time.Since(successor.GetCreationTimestamp().Time) > e.handover) {
			return nil, nil
		}
	}
	configuration, err := e.webhook.Publish(ctx, e.live, namespaces)
	if err != nil {
		return nil, err
	}
	return marked([]runtime.Object{configuration}), nil
}
