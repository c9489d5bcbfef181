package controller

import (
	"context"
	"net/http"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// maxYield is the longest that a request waits, so that a stream of new namespaces slows a rollout but never stops it.
const maxYield = 200 * time.Millisecond

// rightOfWay holds back a rollout's requests while a namespace is being opened. The order of the queues alone would
// leave the two competing in the API server.
type rightOfWay struct {
	mutex   sync.Mutex
	holders int
	// released is closed when the last holder is done.
	released chan struct{}
}

// take returns the function that gives it up.
func (w *rightOfWay) take() func() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.holders++; w.holders == 1 {
		w.released = make(chan struct{})
	}
	return func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		if w.holders--; w.holders == 0 {
			close(w.released)
			w.released = nil
		}
	}
}

type yieldKey struct{}

// yielding has the requests of a reconciler give way.
func yielding(r reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		return r.Reconcile(context.WithValue(ctx, yieldKey{}, true), req)
	})
}

func yields(ctx context.Context) bool { return ctx.Value(yieldKey{}) != nil }

func (w *rightOfWay) enforce(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		w.mutex.Lock()
		released := w.released
		w.mutex.Unlock()
		if released != nil && yields(r.Context()) {
			select {
			case <-released:
			case <-r.Context().Done():
			case <-time.After(maxYield):
			}
		}
		return next.RoundTrip(r)
	})
}
