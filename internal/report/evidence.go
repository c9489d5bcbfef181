package report

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
	"bulkhead.dev/bulkhead/internal/conform"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/preview"
	"bulkhead.dev/bulkhead/internal/record"
	"bulkhead.dev/bulkhead/internal/survey"
)

// Evidence is all that a report is made from.
type Evidence struct {
	// Title is what people call the cluster.
	Title                 string
	ClusterID, Kubernetes string
	ReadAt                time.Time
	ControllerRunning     bool

	Selector v1alpha1.SecurityProfileSelector
	// InForce is what the controller enforces, which a broken or deleted selector does not change. It may be nil.
	InForce *plan.Input
	Tenants []v1alpha1.Tenant
	// Cluster has the nodes, their pods and the pools.
	Cluster     *audit.Cluster
	NodeReports []v1alpha1.NodeReport

	// Previewed is empty if no profile is. Otherwise there is a Gap, or the reason why not.
	Previewed  string
	Gap        *preview.Gap
	GapProblem string
	// Conformance is nil if there are no results.
	Conformance *conform.Results
}

// Read gathers the evidence that a cluster has. It never writes. Previewed replaces the selector's choice.
func Read(ctx context.Context, reader client.Reader, api discovery.DiscoveryInterface, previewed string) (*Evidence, error) {
	version, err := api.ServerVersion()
	if err != nil {
		return nil, err
	}
	var tenants v1alpha1.TenantList
	if err := reader.List(ctx, &tenants); err != nil {
		return nil, err
	}
	e := &Evidence{Kubernetes: version.GitVersion, ReadAt: time.Now(), Tenants: tenants.Items, Previewed: previewed}

	var reports v1alpha1.NodeReportList
	var idErr, clusterErr error
	e.ClusterID, idErr = conform.ClusterID(ctx, reader)
	e.Cluster, clusterErr = survey.ReadCapacity(ctx, reader)
	stored, recordErr := record.Load(ctx, reader)
	err = errors.Join(idErr, clusterErr, recordErr, reader.List(ctx, &reports),
		client.IgnoreNotFound(reader.Get(ctx, client.ObjectKey{Name: v1alpha1.SelectorName}, &e.Selector)))
	if err != nil {
		return nil, err
	}
	e.InForce, e.NodeReports = stored.Input, reports.Items

	if previewed == "" {
		e.Previewed = e.Selector.Spec.Preview
	}
	if e.Previewed == "" {
		return e, nil
	}
	configuration, err := survey.ReadConfiguration(ctx, reader)
	if err == nil {
		e.Gap, err = survey.Preview(ctx, reader, survey.NewKinds(api), configuration, e.Previewed)
	}
	if err != nil && previewed == "" { // a fault in the selector is for the page to show
		e.GapProblem, err = err.Error(), ctx.Err()
	}
	return e, err
}
