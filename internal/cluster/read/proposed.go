package read

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/cluster/lastgood"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/plan/preview"
	"bulkhead.dev/bulkhead/profiles"
)

// Proposed is Preview for a command. Where Bulkhead is not installed, it goes by the shipped profiles.
func Proposed(ctx context.Context, reader client.Reader, kinds *Kinds, proposal preview.Proposal) (*preview.Gap, error) {
	present, err := readSources(ctx, reader)
	if err != nil {
		return nil, err
	}
	if len(present.Catalog.Profiles) == 0 {
		present.Catalog = profiles.Catalog()
	}
	spec, err := selected(ctx, reader, present)
	if err == nil {
		spec, err = proposal.SelectorAfter(spec)
	}
	if err == nil {
		err = readNetwork(ctx, reader, listSystemPods(ctx, reader), spec, present)
	}
	if err != nil {
		return nil, err
	}
	amended, err := proposal.Amend(*present, spec)
	if err != nil {
		return nil, err
	}
	configuration := plan.Configure(amended)
	target, cluster, err := planAndSnapshot(ctx, reader, kinds, configuration, spec.Enforce)
	if err != nil {
		return nil, err
	}
	cluster.Proposal = proposal
	gap, err := preview.Compare(ctx, target, cluster)
	if err != nil {
		return nil, err
	}
	for _, pool := range proposal.DeletedPools {
		gap.Pools = append(gap.Pools, cluster.UsersOf(pool, plan.Configure(present), present.Nodes.Items))
	}
	return gap, nil
}

// selected returns what the selector says or, if it was deleted, what is still in force.
func selected(ctx context.Context, reader client.Reader, s *plan.Sources) (v1alpha1.SecurityProfileSelectorSpec, error) {
	if len(s.Selectors.Items) > 0 {
		return s.Selectors.Items[0].Spec, nil
	}
	stored, err := lastgood.Load(ctx, reader)
	if err != nil || stored.Input == nil {
		return v1alpha1.SecurityProfileSelectorSpec{}, err
	}
	return stored.Input.Selector, nil
}
