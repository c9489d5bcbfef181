// Package read reads from a cluster what plans and previews are made from. It reads through a client, and never writes.
package read

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/object/workload"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/plan/profile"
)

// Configuration reads what admins have written. Where Bulkhead is not installed, that leaves only facts.
func Configuration(ctx context.Context, reader client.Reader) (*plan.Configuration, error) {
	return ConfigurationAround(ctx, reader, listSystemPods(ctx, reader))
}

// SystemPods is a way to the unfinished pods of kube-system.
type SystemPods func() ([]*workload.Placed, error)

// listSystemPods does without them if the reader may not.
func listSystemPods(ctx context.Context, reader client.Reader) SystemPods {
	return func() (pods []*workload.Placed, err error) {
		err = each(ctx, reader, &corev1.PodList{}, func(pod *corev1.Pod) { pods = append(pods, workload.PlacedOf(pod)) },
			client.InNamespace(metav1.NamespaceSystem), client.MatchingFieldsSelector{Selector: workload.UnfinishedPods})
		if apierrors.IsForbidden(err) {
			return nil, nil
		}
		return pods, err
	}
}

// ConfigurationAround is for one who has those at hand.
func ConfigurationAround(ctx context.Context, reader client.Reader, systemPods SystemPods) (*plan.Configuration, error) {
	s, err := readSources(ctx, reader)
	if err == nil && len(s.Selectors.Items) > 0 {
		err = readNetwork(ctx, reader, systemPods, s.Selectors.Items[0].Spec, s)
	}
	if err != nil {
		return nil, err
	}
	return plan.Configure(s), nil
}

// readSources leaves out those of readNetwork.
func readSources(ctx context.Context, reader client.Reader) (*plan.Sources, error) {
	s := &plan.Sources{Now: time.Now()}
	err := listAll(ctx, reader, &s.Selectors, &s.Pools, &s.Tenants, &s.Nodes, &s.PriorityClasses, &s.StorageClasses, &s.IngressClasses, &s.RuntimeClasses)
	if err == nil {
		s.Catalog, err = Catalog(ctx, reader)
	}
	return s, err
}

// APIServerKey names the API server's Service, and its EndpointSlice.
var APIServerKey = client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}

// readNetwork does without the addresses that the reader may not see, unless an opening needs them.
func readNetwork(ctx context.Context, reader client.Reader, systemPods SystemPods, selector v1alpha1.SecurityProfileSelectorSpec, into *plan.Sources) (err error) {
	for _, object := range []client.Object{&into.APIService, &into.APIEndpoints} {
		err := client.IgnoreNotFound(reader.Get(ctx, APIServerKey, object))
		if err != nil && (!apierrors.IsForbidden(err) || plan.OpensAPIServer(selector)) {
			return err
		}
	}
	into.SystemPods, err = systemPods()
	return errors.Join(err, reader.List(ctx, &into.Namespaces, client.UnsafeDisableDeepCopy))
}

// Catalog reads the profiles and their rules.
func Catalog(ctx context.Context, reader client.Reader) (*profile.Catalog, error) {
	var (
		profiles   v1alpha1.SecurityProfileList
		bootstrap  v1alpha1.BootstrapPolicyList
		cluster    v1alpha1.ClusterTemplateList
		namespaced v1alpha1.NamespaceTemplateList
		workload   v1alpha1.WorkloadPolicyList
	)
	err := listAll(ctx, reader, &profiles, &bootstrap, &cluster, &namespaced, &workload)
	return &profile.Catalog{
		Profiles: profiles.Items, BootstrapPolicies: bootstrap.Items, ClusterTemplates: cluster.Items,
		NamespaceTemplates: namespaced.Items, WorkloadPolicies: workload.Items,
	}, err
}
