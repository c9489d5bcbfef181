package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
	"bulkhead.dev/bulkhead/internal/capacity/enforce"
	"bulkhead.dev/bulkhead/internal/survey"
	"bulkhead.dev/bulkhead/internal/tenancy"
)

// poolPass is one pool's part in a pass over the cluster.
type poolPass struct {
	*v1alpha1.Pool
	nodes []audit.Node
	enforce.Progress
}

// reconcileCluster returns when to look again.
func (r *capacity) reconcileCluster(ctx context.Context) (time.Duration, error) {
	var nodes corev1.NodeList
	settings, err := r.readSettings(ctx)
	if err := errors.Join(err, r.cached.List(ctx, &nodes, client.UnsafeDisableDeepCopy)); err != nil {
		return 0, err
	}
	auditor, verdicts := audit.New(settings), make([]audit.Node, len(nodes.Items))
	pools := map[string]*poolPass{}
	for i := range settings.Pools {
		pools[settings.Pools[i].Name] = &poolPass{Pool: &settings.Pools[i]}
	}
	for i := range nodes.Items {
		if verdicts[i], err = r.judge(ctx, auditor, &nodes.Items[i]); err != nil {
			return 0, err
		}
		for _, name := range verdicts[i].Pools {
			pools[name].nodes = append(pools[name].nodes, verdicts[i])
		}
	}

	again, errs := auditEvery, []error{r.decide(ctx, pools, nodes.Items)}
	r.auditor = auditor
	var leaving []*corev1.Node
	for i := range nodes.Items {
		node, verdict := &nodes.Items[i], &verdicts[i]
		advertises, err := r.align(ctx, node, verdict)
		errs = append(errs, err)
		if wanted := r.advertising.HasAny(verdict.Pools...); advertises && !wanted {
			leaving = append(leaving, node)
		} else if wanted && !advertises {
			for _, name := range verdict.Pools {
				pools[name].Lacking++
			}
		}
	}
	errs = append(errs, r.withdraw(ctx, leaving, pools))
	for _, pool := range pools {
		errs = append(errs, r.writeStatus(ctx, pool))
		if pool.Spec.Capacity != nil {
			again = preflightEvery
		}
	}
	publishCapacity(pools, verdicts)
	if len(leaving) > 0 {
		again = slowly
	}
	return again, errors.Join(errs...)
}

// decide runs the pre-flight checks, and picks the pools that advertise and the nodes to taint. If the autoscalers
// cannot be read, no pool is switched on or off for their sake.
func (r *capacity) decide(ctx context.Context, pools map[string]*poolPass, nodes []corev1.Node) error {
	tainted := sets.New[string]()
	for i := range nodes {
		if enforce.HasTaint(&nodes[i], v1alpha1.PodIPsExhaustedTaint) {
			tainted.Insert(nodes[i].Name)
		}
	}
	readAutoscalers := sync.OnceValues(func() (enforce.Autoscalers, error) {
		return survey.ReadAutoscalers(ctx, r.live, func(namespace string) bool { return r.untenanted(ctx, namespace) })
	})
	var failure error
	r.advertising, r.exhausted = sets.New[string](), sets.New[string]()
	for name, pool := range pools {
		if pool.Spec.Capacity != nil {
			r.exhausted.Insert(enforce.Exhausted(pool.nodes, tainted, int(pool.Spec.Capacity.MaxTaintedNodes), time.Now())...)
		}
		if !enforce.Asked(pool.Pool) {
			continue
		}
		var autoscalers enforce.Autoscalers
		if autoscalers, failure = readAutoscalers(); failure == nil {
			pool.Obstacle = enforce.Preflight(pool.Pool, pool.nodes, autoscalers, r.board.read().plan != nil)
		} else if !tenancy.CountsPodIPs(pool.Pool) {
			pool.Obstacle = &enforce.Obstacle{Reason: enforce.ReasonUnknownAutoscalers, Message: "the autoscalers cannot be checked: " + failure.Error()}
		}
		if pool.Obstacle == nil {
			r.advertising.Insert(name)
		}
	}
	return failure
}

func (r *capacity) untenanted(ctx context.Context, name string) bool {
	var namespace corev1.Namespace
	return slices.Contains(v1alpha1.AlwaysExempt(), name) ||
		(r.cached.Get(ctx, client.ObjectKey{Name: name}, &namespace, client.UnsafeDisableDeepCopy) == nil && len(tenantsOf(&namespace)) == 0)
}

func (r *capacity) writeStatus(ctx context.Context, pool *poolPass) error {
	after := pool.DeepCopy()
	after.Status.Capacity = new(audit.Summarize(pool.nodes))
	if condition := enforce.Condition(pool.Pool, pool.Progress); condition != nil {
		meta.SetStatusCondition(&after.Status.Conditions, *condition)
	} else {
		meta.RemoveStatusCondition(&after.Status.Conditions, v1alpha1.ConditionPodIPsCounted)
	}
	return r.patchStatus(ctx, pool.Pool, after)
}
