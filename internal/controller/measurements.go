package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/isolation"
	"bulkhead.dev/bulkhead/internal/plan"
)

// measurements is a snapshot of what the agents report. It shares its objects with the cache.
type measurements struct {
	*isolation.Cluster
	nodes []corev1.Node
	// reports have only what has not expired.
	reports []v1alpha1.NodeReport
}

func (e *env) readMeasurements(ctx context.Context) (*measurements, error) {
	var nodes corev1.NodeList
	var reports v1alpha1.NodeReportList
	shared := client.UnsafeDisableDeepCopy
	if err := errors.Join(e.cached.List(ctx, &nodes, shared), e.cached.List(ctx, &reports, shared)); err != nil {
		return nil, err
	}
	now := time.Now()
	m := &measurements{Cluster: isolation.NewCluster(nodes.Items, nil, reports.Items, now), nodes: nodes.Items}
	for _, pod := range e.pods.List() {
		m.Add(pod.(*corev1.Pod))
	}
	for _, report := range reports.Items {
		report.Spec = report.Spec.Current(now)
		m.reports = append(m.reports, report)
	}
	return m, nil
}

// untilExpiry ends a reconcile so that there is another when a report expires, of which no event tells.
func (m *measurements) untilExpiry(err error) (reconcile.Result, error) {
	if err != nil || m.NextExpiry.IsZero() {
		return retryIfStale(err)
	}
	return reconcile.Result{RequeueAfter: max(time.Until(m.NextExpiry), briefly)}, nil
}

// usesUserNamespaces reports whether the profile in force gives pods user namespaces.
func usesUserNamespaces(v view) bool {
	return v.plan != nil && slices.ContainsFunc(v.plan.Rules, func(rule plan.Rule) bool {
		return rule.Workload != nil && rule.Workload.UserNamespaces != nil && rule.Workload.UserNamespaces.Mode != v1alpha1.UserNamespacesOff
	})
}
