package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// manyNodes first stops Kubernetes' own controllers, which would take nodes without a kubelet for dead. The pods are
// loaded with Bulkhead's admission off, so that each can name its node and needs no binding.
func (s *site) manyNodes(ctx context.Context) error {
	if err := errors.Join(s.Manage(ctx, "stop", "kube-controller-manager").Err, s.Manage(ctx, "stop", "kube-scheduler").Err); err != nil {
		return err
	}
	const replicas, ours = 5, "--selector=" + v1alpha1.SourceKindLabel
	pools := poolOf(s.tenants-1) + 1
	err := inParallel(ctx, s.nodes, func(ctx context.Context, i int) error {
		node := &corev1.Node{ObjectMeta: named("", fmt.Sprint("node-", i))}
		node.Labels = map[string]string{"pool": fmt.Sprint("pool-", i%pools), corev1.LabelHostname: node.Name, corev1.LabelOSStable: "linux"}
		node.Status.Capacity = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110"), corev1.ResourceCPU: resource.MustParse("8"), corev1.ResourceMemory: resource.MustParse("32Gi")}
		return s.admin.Create(ctx, node)
	})
	if err != nil || s.nodes < pools {
		return err
	}
	if err := errors.Join(s.unbind(ctx, "mutating", ours), s.unbind(ctx, "validating", ours)); err != nil {
		return err
	}
	err = inParallel(ctx, s.pods, func(ctx context.Context, i int) error {
		tenant := i % s.tenants
		pod := plainPod(fmt.Sprintf("t%d-%d", tenant, i/s.tenants%perTenant), fmt.Sprint("pod-", i))
		pod.Spec.NodeName, pod.Spec.HostUsers = fmt.Sprint("node-", i/s.tenants%(s.nodes/pools)*pools+poolOf(tenant)), new(false)
		owner := fmt.Sprint("set-", tenant, "-", i/s.tenants%perTenant, "-", i/s.tenants/perTenant/replicas)
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: owner, UID: types.UID(owner), Controller: new(true)}}
		return s.admin.Create(ctx, pod)
	})
	if err := errors.Join(err, s.restartWith(ctx, "pods on them")); err != nil {
		return err
	}
	return errors.Join(
		s.compareAdmission(ctx, "Pod admission p50 in a dry run, over exempt", plainPod(s.governed, "bench")), s.StopController(ctx),
		inParallel(ctx, s.nodes, func(ctx context.Context, i int) error { return s.reportOn(ctx, fmt.Sprint("node-", i)) }),
		s.restartWith(ctx, "each node's report"),
	)
}

// restartWith lets the controller take in what was added, and then measures a restart.
func (s *site) restartWith(ctx context.Context, added string) error {
	var selector v1alpha1.SecurityProfileSelector
	if err := errors.Join(s.startController(ctx), s.awaitEnforced(ctx), s.admin.Get(ctx, client.ObjectKey{Name: v1alpha1.SelectorName}, &selector)); err != nil {
		return err
	}
	fmt.Printf("With %d nodes and %s (status has %d pods, %d of them isolated):\n", s.nodes, added, selector.Status.Isolation.Pods, selector.Status.Isolation.Isolated)
	return s.restart(ctx)
}

// reportOn writes what a node's agent would, if all its pods are isolated.
func (s *site) reportOn(ctx context.Context, node string) error {
	var pods corev1.PodList
	if err := s.admin.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}); err != nil {
		return err
	}
	measured := &v1alpha1.UserNamespaceReport{
		Measurement: v1alpha1.Measurement{MeasuredAt: metav1.NewTime(time.Now())}, Fitness: v1alpha1.OutcomePass, IDsPerPod: v1alpha1.DefaultIDsPerPod,
		VerdictCounts: v1alpha1.VerdictCounts{Isolated: int32(len(pods.Items))},
	}
	for i, pod := range pods.Items {
		measured.Pods = append(measured.Pods, v1alpha1.PodIsolation{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Verdict: v1alpha1.VerdictIsolated,
			HostID: int64(i+1) * v1alpha1.DefaultIDsPerPod, IDs: v1alpha1.DefaultIDsPerPod,
		})
	}
	return s.admin.Create(ctx, &v1alpha1.NodeReport{ObjectMeta: named("", node), Spec: v1alpha1.NodeReportSpec{UserNamespaces: measured}})
}
