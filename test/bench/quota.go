package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

const (
	replicas, rollouts = 20, 9
	quotaRounds        = 300
	// burstPods fit the count of pods that the profiles give a namespace.
	burstPods = 400
	// The namespaces of the tenant with a quota start with limited, and those of the one without with unlimited.
	limited, unlimited = "limited0", "unlimited0"
)

// quota compares a tenant's quota with none, and with a plain ResourceQuota.
func (s *site) quota(ctx context.Context) error {
	// The share that a namespace has at rest holds 4 replicas, so every rollout needs room moved.
	hard := corev1.ResourceList{corev1.ResourceRequestsCPU: resource.MustParse("40")}
	plain := &corev1.ResourceQuota{ObjectMeta: named(unlimited+"-4", "plain"), Spec: corev1.ResourceQuotaSpec{Hard: hard}}
	err := errors.Join(s.addTenants(ctx, "limited", 1), s.addTenants(ctx, "unlimited", 1), s.admin.Create(ctx, plain),
		s.Run(ctx, "", "kubectl", "patch", "tenant", limited, "--type=merge", `--patch={"spec": {"quota": {"hard": {"requests.cpu": "40"}}}}`).Err, s.awaitEnforced(ctx))
	if err != nil {
		return err
	}
	compared := [2]string{limited + "-4", plain.Namespace}
	return errors.Join(s.compareRollouts(ctx, plain.Namespace), s.compareCharges(ctx, compared), s.idleWrites(ctx), s.compareBursts(ctx, compared))
}

// gatedPod stays unscheduled, since stand-in nodes run nothing.
func gatedPod(namespace, cpu string) *corev1.Pod {
	pod := plainPod(namespace, "")
	pod.GenerateName, pod.Spec.SchedulingGates = "bench-", []corev1.PodSchedulingGate{{Name: "example.com/parked"}}
	pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
	return pod
}

// compareRollouts goes to another of the tenant's namespaces each time.
func (s *site) compareRollouts(ctx context.Context, plain string) error {
	var took [3]timings
	for turn := range 3 * rollouts {
		i, suffix := (turn+turn/3)%3, fmt.Sprint("-", turn/3%4)
		namespace, app := []string{limited + suffix, plain, unlimited + suffix}[i], map[string]string{"app": fmt.Sprint("bench-", turn)}
		deployment := &appsv1.Deployment{ObjectMeta: named(namespace, app["app"]), Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: app},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: app}, Spec: gatedPod(namespace, "1").Spec},
		}}
		pods := func(want int) error {
			return until(ctx, 10*time.Millisecond, func() error {
				list := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
				if err := s.admin.List(ctx, &list, client.InNamespace(namespace)); err != nil || len(list.Items) == want {
					return err
				}
				return fmt.Errorf("%s has %d pods", namespace, len(list.Items))
			})
		}
		err := took[i].add(func() error { return errors.Join(s.admin.Create(ctx, deployment), pods(replicas)) })
		if err := errors.Join(err, s.admin.Delete(ctx, deployment), pods(0), s.awaitEnforced(ctx)); err != nil {
			return err
		}
	}
	reportRatio(fmt.Sprint(replicas, " replicas under a tenant's quota, over none"), [2]timings{took[0], took[2]})
	reportRatio("The same, under a plain ResourceQuota", [2]timings{took[1], took[2]})
	return nil
}

func (s *site) compareCharges(ctx context.Context, namespaces [2]string) error {
	var took [2]timings
	for turn := range 2 * quotaRounds {
		i := (turn + turn/2) % 2
		if err := took[i].add(func() error { return s.admin.Create(ctx, gatedPod(namespaces[i], "1m")) }); err != nil {
			return err
		}
	}
	reportRatio("A pod in its share, over a plain ResourceQuota", took)
	return errors.Join(s.deletePods(ctx, namespaces[0]), s.deletePods(ctx, namespaces[1]))
}

// deletePods returns once Kubernetes has taken them off the namespace's quotas.
func (s *site) deletePods(ctx context.Context, namespace string) error {
	if err := s.admin.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(namespace)); err != nil {
		return err
	}
	return until(ctx, 100*time.Millisecond, func() error {
		var quotas corev1.ResourceQuotaList
		err := s.admin.List(ctx, &quotas, client.InNamespace(namespace))
		for _, quota := range quotas.Items {
			if used := quota.Status.Used; !used.Pods().IsZero() || !used.Name(corev1.ResourceRequestsCPU, resource.DecimalSI).IsZero() {
				return fmt.Errorf("%s/%s still counts pods", namespace, quota.Name)
			}
		}
		return err
	})
}

// idleWrites goes by the versions of the tenant and of its shares.
func (s *site) idleWrites(ctx context.Context) error {
	const watched = 10 * time.Second
	versions := func() (map[string]string, error) {
		var shares corev1.ResourceQuotaList
		var tenant v1alpha1.Tenant
		err := errors.Join(s.admin.List(ctx, &shares), s.admin.Get(ctx, client.ObjectKey{Name: limited}, &tenant))
		all := map[string]string{limited: tenant.ResourceVersion}
		for _, share := range shares.Items {
			all[share.Namespace+"/"+share.Name] = share.ResourceVersion
		}
		return all, err
	}
	if err := s.awaitEnforced(ctx); err != nil {
		return err
	}
	before, err := versions()
	time.Sleep(watched)
	after, laterErr := versions()
	written := 0
	for name := range after {
		if after[name] != before[name] {
			written++
		}
	}
	report(fmt.Sprint("Objects written in an idle ", watched), "%d", written)
	return errors.Join(err, laterErr)
}

// compareBursts creates pods in one namespace through two API servers. Together they take nearly all of the quota.
func (s *site) compareBursts(ctx context.Context, namespaces [2]string) error {
	if err := s.Manage(ctx, "start", "kube-apiserver-2").Err; err != nil {
		return err
	}
	var repeated, conflicts atomic.Int64
	var servers []client.Client
	for _, server := range []string{"", s.SecondServer} {
		config, err := clientcmd.BuildConfigFromFlags(server, s.Kubeconfig)
		if err != nil {
			return err
		}
		config.QPS = -1
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return promhttp.RoundTripperFunc(func(r *http.Request) (*http.Response, error) {
				response, err := next.RoundTrip(r)
				if err == nil && response.StatusCode == http.StatusTooManyRequests {
					repeated.Add(1)
				}
				return response, err
			})
		})
		c, err := client.New(config, client.Options{Scheme: s.admin.Scheme(), Mapper: s.admin.RESTMapper()})
		if err == nil {
			err = until(ctx, time.Second, func() error { return c.Create(ctx, gatedPod(namespaces[0], "1m"), client.DryRunAll) })
		}
		if servers = append(servers, c); err != nil {
			return err
		}
	}
	for i, what := range []string{"First tries in a burst through two API servers", "The same, under a plain ResourceQuota"} {
		began := time.Now()
		err := inParallel(ctx, burstPods, func(ctx context.Context, turn int) error {
			err := servers[turn%2].Create(ctx, gatedPod(namespaces[i], "97m"))
			if apierrors.IsConflict(err) {
				conflicts.Add(1)
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
		again, lost := repeated.Swap(0), conflicts.Swap(0)
		report(what, "%.1f%% (%d told to retry, %d conflicts), in %.1f s", 100-100*float64(again+lost)/burstPods, again, lost, time.Since(began).Seconds())
	}
	return s.Manage(ctx, "stop", "kube-apiserver-2").Err
}
