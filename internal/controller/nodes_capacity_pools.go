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
	"bulkhead.dev/bulkhead/internal/cluster/apply"
	"bulkhead.dev/bulkhead/internal/cluster/read"
	"bulkhead.dev/bulkhead/internal/plan/tenancy"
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
	if err := errors.Join(err, r.cached.List(ctx, &nodes, shared)); err != nil {
		return 0, err
	}
	auditor, verdicts := audit.New(settings), make([]audit.Node, len(nodes.Items))
	pools := map[string]*poolPass{}
	for i := range settings.Pools {
		pools[settings.Pools[i].Name] = &poolPass{Pool: &settings.Pools[i]}
	}
	for i := range nodes.Items {
		verdicts[i] = auditor.Node(&nodes.Items[i], r.pods.on(nodes.Items[i].Name))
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
	errs = append(errs, r.withdraw(ctx, leaving, settings.Pools, pools))
	for _, pool := range pools {
		errs = append(errs, describe(ctx, r.cached, pool.Pool, pool.describe))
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
		return read.Autoscalers(ctx, r.live, func(namespace string) bool { return r.untenanted(ctx, namespace) })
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
			pool.Obstacle = enforce.Preflight(pool.Pool, pool.nodes, autoscalers, r.board.read().Plan != nil)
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
		(r.cached.Get(ctx, client.ObjectKey{Name: name}, &namespace, shared) == nil && len(tenantsOf(&namespace)) == 0)
}

// withdraw takes the resource off those of the leaving nodes on which no pod can come to need it: admission has stopped
// asking for it, and no unscheduled pod has the request.
func (r *capacity) withdraw(ctx context.Context, leaving []*corev1.Node, all []v1alpha1.Pool, pools map[string]*poolPass) (err error) {
	current := r.board.read()
	// Until the planner has run, there may yet be a plan.
	caughtUp := current.Generations != nil && (current.Plan == nil || (current.Revision() != "" && r.board.allAt(current.Revision())))
	var settled []*corev1.Node
	settled, r.unneeded = r.unneeded.Settle(leaving, enforce.Demand{Pools: all, Plan: current.Plan, CaughtUp: caughtUp}, time.Now())

	var waiters []enforce.Waiter
	if len(settled) > 0 {
		if err = read.EachPodOn(ctx, r.live, "", func(pod *corev1.Pod) {
			if waiter, waits := enforce.WaiterOf(pod); waits {
				waiters = append(waiters, waiter)
			}
		}); err != nil {
			settled = nil
		}
	}
	for _, node := range settled {
		if !slices.ContainsFunc(waiters, func(waiter enforce.Waiter) bool { return waiter.Fits(node) }) {
			err = errors.Join(err, apply.Advertise(ctx, r.live, node.Name, v1alpha1.ResourcePodIP, nil))
		}
	}
	// A node counts as leaving until a later pass sees it without the resource.
	for _, pool := range pools {
		own := slices.DeleteFunc(slices.Clone(leaving), func(node *corev1.Node) bool { return !pool.Spec.Selects(node.Labels) })
		pool.Leaving, pool.Waiting = len(own), enforce.WaitingFor(waiters, own)
	}
	return err
}

func (p *poolPass) describe(pool *v1alpha1.Pool) {
	pool.Status.Capacity = new(audit.Summarize(p.nodes))
	if condition := enforce.Condition(p.Pool, p.Progress); condition != nil {
		meta.SetStatusCondition(&pool.Status.Conditions, *condition)
	} else {
		meta.RemoveStatusCondition(&pool.Status.Conditions, v1alpha1.ConditionPodIPsCounted)
	}
}
