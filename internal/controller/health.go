package controller

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"bulkhead.dev/bulkhead/internal/object/scheme"
)

// stallTime is how long a cache may go without a watch before the controller is not ready. An API server restarts in less.
const stallTime = 15 * time.Second

// watchHealth knows which caches have lost their watch. It goes by their attempts, since an informer reports few of its
// troubles and never a recovery. A connection that has gone silent is closed by client-go's pings.
type watchHealth struct {
	mutex sync.Mutex
	// outages are by the context of the informer, which ends when that is stopped.
	outages map[context.Context]outage
	// recovered is when a watch that had failed last came back.
	recovered time.Time
	// connected is called for each new watch.
	connected func()
}

type outage struct {
	kind  string
	began time.Time
	// failed is not set during the first attempt.
	failed bool
}

// newInformer is for cache.Options.
func (h *watchHealth) newInformer(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	return toolscache.NewSharedIndexInformer(h.watched(source, kindOf(example)), example, resync, indexers)
}

// newInformerOf gives informers that hold only some objects.
func (h *watchHealth) newInformerOf(wanted func(metav1.Object) bool) func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer {
	return func(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		// Health must see the watch itself, to know a broken one.
		return toolscache.NewSharedIndexInformer(only(wanted, h.watched(source, kindOf(example))), example, resync, indexers)
	}
}

func kindOf(example runtime.Object) string {
	kind, _ := apiutil.GVKForObject(example, scheme.Scheme) // the cache has looked it up already
	return kind.Kind
}

// watched notes what becomes of a source's attempts to watch.
func (h *watchHealth) watched(source toolscache.ListerWatcher, kind string) toolscache.ListerWatcher {
	inner := toolscache.ToListerWatcherWithContext(source)
	return &toolscache.ListWatch{
		ListWithContextFunc: inner.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			h.attempt(ctx, kind, time.Now())
			w, err := inner.WatchWithContext(ctx, options)
			// client-go gives an empty watch for a connection that broke. A kind that is gone has no objects to miss.
			h.outcome(ctx, (err == nil && reflect.TypeOf(w) != reflect.TypeOf(watch.NewEmptyWatch())) || apierrors.IsNotFound(err), time.Now())
			return w, err
		},
	}
}

func (h *watchHealth) attempt(informer context.Context, kind string, now time.Time) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if _, ongoing := h.outages[informer]; !ongoing {
		h.outages[informer] = outage{kind: kind, began: now}
	}
}

func (h *watchHealth) outcome(informer context.Context, watching bool, now time.Time) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	current := h.outages[informer]
	if !watching {
		h.outages[informer] = outage{current.kind, current.began, true}
		return
	}
	if delete(h.outages, informer); current.failed {
		h.recovered = now
	}
	h.connected()
}

// steadyFor reports whether every cache has its watch, and has had it for a while.
func (h *watchHealth) steadyFor(d time.Duration, now time.Time) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for informer, o := range h.outages {
		if o.failed && informer.Err() == nil {
			return false
		}
	}
	return now.Sub(h.recovered) >= d
}

func (h *watchHealth) check(now time.Time) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for informer, o := range h.outages {
		if informer.Err() == nil && now.Sub(o.began) > stallTime {
			return fmt.Errorf("the cache of %s has had no watch for %s", o.kind, now.Sub(o.began).Round(time.Second))
		}
	}
	return nil
}

// knownVersion asks for the server's version once. An upgrade breaks every watch, so a new watch is the time to forget it.
type knownVersion struct {
	discovery.DiscoveryInterface
	known atomic.Pointer[version.Info]
}

func (k *knownVersion) forget() { k.known.Store(nil) }

func (k *knownVersion) ServerVersion() (*version.Info, error) {
	if known := k.known.Load(); known != nil {
		return known, nil
	}
	asked, err := k.DiscoveryInterface.ServerVersion()
	k.known.Store(asked)
	return asked, err
}
