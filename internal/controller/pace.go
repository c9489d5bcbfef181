package controller

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// upTo gives rests that are nine times as long as their passes, within a limit.
func upTo(limit time.Duration) func(took time.Duration) time.Duration {
	return func(took time.Duration) time.Duration { return min(9*took, limit) }
}

// resting has each request rest after a pass, for longer the busier the cluster is. Otherwise a stream of small changes
// would each cost a pass.
func resting(r reconcile.Reconciler, restAfter func(took time.Duration) time.Duration) reconcile.Reconciler {
	rests := cache.NewExpiring()
	return reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		if end, rests := rests.Get(req); rests {
			return reconcile.Result{RequeueAfter: max(time.Until(end.(time.Time)), time.Millisecond)}, nil
		}
		defer func(began time.Time) {
			rest := restAfter(time.Since(began))
			rests.Set(req, time.Now().Add(rest), rest)
		}(time.Now())
		return r.Reconcile(ctx, req)
	})
}

// paced rests only after a pass over the whole cluster. The cost of those would else grow with the square of its size.
func paced(r reconcile.Reconciler) reconcile.Reconciler {
	slow := resting(r, upTo(5*time.Second))
	return reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		if req == whole {
			return slow.Reconcile(ctx, req)
		}
		return r.Reconcile(ctx, req)
	})
}
