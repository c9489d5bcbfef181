package main

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const admissionRounds = 600

// admission creates pods by dry run, which leaves out etcd and so gives the higher ratio. Each round has all four, in an
// order that turns.
func (t *target) admission(ctx context.Context) error {
	defaulted := plainPod(t.governed, "bench")
	if err := t.admin.Create(ctx, defaulted, client.DryRunAll); err != nil {
		return err
	} else if len(defaulted.Spec.NodeSelector) == 0 {
		return errors.New("a pod in " + t.governed + " gets no default pool, so there is nothing to measure")
	}
	pods := []*corev1.Pod{plainPod(t.governed, "bench"), plainPod(t.exempt, "bench"), t.completePod(t.governed, "bench"), t.completePod(t.exempt, "bench")}
	took := make([]timings, len(pods))
	for round := range admissionRounds {
		for turn := range pods {
			i := (round + turn) % len(pods)
			if err := took[i].add(func() error { return t.admin.Create(ctx, pods[i].DeepCopy(), client.DryRunAll) }); err != nil {
				return err
			}
		}
	}
	for i, what := range []string{"Pod admission p50, over exempt", "The same, for a pod that needs no defaults"} {
		governed, exempt := took[2*i].percentile(50), took[2*i+1].percentile(50)
		report(what, "%.2fx (%s over %s)", governed.Seconds()/exempt.Seconds(), milliseconds(governed), milliseconds(exempt))
	}
	return nil
}
