// Package survey reads from a cluster what plans and previews are made from. It never writes.
package survey

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/profile"
	"bulkhead.dev/bulkhead/internal/tenancy"
)

// ReadConfiguration reads what admins have written. Where Bulkhead is not installed, that leaves only facts.
func ReadConfiguration(ctx context.Context, reader client.Reader) (*plan.Configuration, error) {
	var (
		selectors  v1alpha1.SecurityProfileSelectorList
		pools      v1alpha1.PoolList
		nodes      corev1.NodeList
		priorities schedulingv1.PriorityClassList
		storage    storagev1.StorageClassList
		ingress    networkingv1.IngressClassList
		runtimes   nodev1.RuntimeClassList
	)
	if err := listAll(ctx, reader, &selectors, &pools, &nodes, &priorities, &storage, &ingress, &runtimes); err != nil {
		return nil, err
	}
	configuration := &plan.Configuration{
		Pools: tenancy.Specs(pools.Items),
		Facts: plan.Observe(nodes.Items, priorities.Items, storage.Items, ingress.Items),
	}
	configuration.Facts.HostUserRuntimes = plan.HostUserRuntimes(runtimes.Items, nodes.Items)
	configuration.Facts.Pools = tenancy.ObservePools(pools.Items, nodes.Items)
	if len(selectors.Items) > 0 {
		configuration.Selector = &selectors.Items[0]
	}
	var err error
	configuration.Catalog, err = ReadCatalog(ctx, reader)
	return configuration, err
}

// ReadCatalog reads the profiles and their rules.
func ReadCatalog(ctx context.Context, reader client.Reader) (*profile.Catalog, error) {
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

// listAll leaves empty the lists of kinds that the cluster does not serve.
func listAll(ctx context.Context, reader client.Reader, lists ...client.ObjectList) error {
	for _, list := range lists {
		if err := reader.List(ctx, list); err != nil && !meta.IsNoMatchError(err) {
			return err
		}
	}
	return nil
}
