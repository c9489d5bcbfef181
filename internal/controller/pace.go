package controller

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// restFactor is how much longer than a pass the rest after it is.
	restFactor = 9
	maxRest    = 5 * time.Second
)

// paced has a reconciler with one worker rest after each pass over the whole cluster. Otherwise a stream of small changes
// would each cost a pass, and their total would grow with the square of the cluster's size.
func paced(r reconcile.Reconciler) reconcile.Reconciler {
	var rested time.Time
	return reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		if req != whole {
			return r.Reconcile(ctx, req)
		}
		if left := time.Until(rested); left > 0 {
			return reconcile.Result{RequeueAfter: left}, nil
		}
		defer func(began time.Time) { rested = time.Now().Add(min(restFactor*time.Since(began), maxRest)) }(time.Now())
		return r.Reconcile(ctx, req)
	})
}
