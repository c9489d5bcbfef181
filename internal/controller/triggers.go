package controller

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/cluster/apply"
	"bulkhead.dev/bulkhead/internal/controller/status"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

const (
	// maxBackoff is short because a namespace may be closed until the retry.
	maxBackoff = 5 * time.Second
	// briefly and slowly gather bursts of events into one reconcile, and space retries. No safety rests on them.
	briefly = 100 * time.Millisecond
	slowly  = 2 * time.Second
)

// whole is the request of the reconcilers that look at the whole cluster.
var whole = request(v1alpha1.SelectorName)

func request(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}
}

func newController(manager ctrl.Manager, name string, workers int) *builder.Builder {
	return ctrl.NewControllerManagedBy(manager).Named(name).WithOptions(controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, maxBackoff),
	})
}

// addInBackground queues work behind new namespaces, so that a rollout does not hold them up.
func addInBackground(q queue, after time.Duration, r reconcile.Request) {
	if prioritised, ok := q.(priorityqueue.PriorityQueue[reconcile.Request]); ok {
		prioritised.AddWithOpts(priorityqueue.AddOpts{After: after, Priority: new(handler.LowPriority)}, r)
	} else {
		q.AddAfter(r, after)
	}
}

// enqueue queues, after a delay, the names that a changed object maps to.
func enqueue(after time.Duration, names func(context.Context, client.Object) []string) handler.EventHandler {
	add := func(ctx context.Context, q queue, objects ...client.Object) {
		for _, object := range objects {
			for _, name := range names(ctx, object) {
				q.AddAfter(request(name), after)
			}
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { add(ctx, q, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { add(ctx, q, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { add(ctx, q, e.Object) },
	}
}

func enqueueWhole(after time.Duration) handler.EventHandler {
	return enqueue(after, func(context.Context, client.Object) []string { return []string{whole.Name} })
}

func enqueueTenants(after time.Duration) handler.EventHandler {
	return enqueue(after, func(_ context.Context, namespace client.Object) []string { return tenantsOf(namespace) })
}

// tenantsAround names the tenants of the namespace that an object is in.
func (e *env) tenantsAround(ctx context.Context, object client.Object) []string {
	return e.tenantsIn(ctx, object.GetNamespace())
}

func (e *env) tenantsIn(ctx context.Context, name string) []string {
	var namespace corev1.Namespace
	if e.cached.Get(ctx, client.ObjectKey{Name: name}, &namespace, shared) != nil {
		return nil
	}
	return tenantsOf(&namespace)
}

// onView calls add whenever a part of the view changes.
func onView[T comparable](b *board, part func(status.View) T, add func(context.Context, queue)) source.Source {
	return source.Func(func(ctx context.Context, q queue) error {
		b.subscribe(func(before, after status.View) {
			if part(before) != part(after) {
				add(ctx, q)
			}
		})
		return nil
	})
}

func addWhole(_ context.Context, q queue) { q.Add(whole) }
func addWholeSoon(_ apply.Event, q queue) { q.AddAfter(whole, briefly) }

// onStore calls add for each change to an object of ours that a kind of source asked for.
func onStore(s *apply.Store, add func(apply.Event, queue), sourceKinds ...string) source.Source {
	return source.Func(func(_ context.Context, q queue) error {
		s.Subscribe(func(change apply.Event) {
			if slices.Contains(sourceKinds, change.Source.Kind) {
				add(change, q)
			}
		})
		return nil
	})
}

var (
	specChanged = predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})
	specChanges = builder.WithPredicates(specChanged)
	// notInitial ignores the objects that a cache starts with.
	notInitial  = predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}
	notCreated  = predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }}
	nodeChanges = onChangeOf(func(node *corev1.Node) []any {
		return []any{node.Labels, node.Spec, node.Status.RuntimeHandlers, node.Status.NodeInfo}
	})
)

// onChangeOf ignores the updates that leave one part of an object as it was.
func onChangeOf[O client.Object, P any](part func(O) P) builder.Predicates {
	return builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, was := e.ObjectOld.(O)
		after, is := e.ObjectNew.(O)
		return !was || !is || !equality.Semantic.DeepEqual(part(before), part(after))
	}})
}

// retryIfStale does not log a write that lost to a newer one, or whose object or namespace is on its way out.
func retryIfStale(err error) (reconcile.Result, error) {
	if stale(err) {
		return reconcile.Result{RequeueAfter: briefly}, nil
	}
	return reconcile.Result{}, err
}

// retryOrRepeat ends a reconcile that is due again after a time, unless that is zero.
func retryOrRepeat(after time.Duration, err error) (reconcile.Result, error) {
	if err != nil {
		return retryIfStale(err)
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

func stale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// untilExpiry ends a reconcile so that there is another when a report expires, of which no event tells.
func untilExpiry(expiry time.Time, err error) (reconcile.Result, error) {
	if expiry.IsZero() {
		return retryIfStale(err)
	}
	return retryOrRepeat(max(time.Until(expiry), briefly), err)
}

// text is empty for no error.
func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
