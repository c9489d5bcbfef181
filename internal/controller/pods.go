package controller

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"bulkhead.dev/bulkhead/internal/object/workload"
)

// podCache has the unfinished pods that are on nodes. It is a reflector's store: an informer's keys and indexes would take
// as much again as the pods. Reading waits until it has filled, and the pods that it returns must not be changed.
type podCache struct {
	filled   chan struct{}
	markFull func()

	mutex               sync.RWMutex
	byNamespace, byNode podIndex
	subscribers         []func(podChange)
}

type podIndex map[string][]*workload.Placed

// podChange has no pod before for one that comes, and none after for one that goes.
type podChange struct{ before, after *workload.Placed }

func (c podChange) cameOrWent() bool { return c.before == nil || c.after == nil }

// pod is the latest that was seen of it.
func (c podChange) pod() *workload.Placed { return cmp.Or(c.after, c.before) }

func newPodCache() *podCache {
	c := &podCache{filled: make(chan struct{}), byNamespace: podIndex{}, byNode: podIndex{}}
	c.markFull = sync.OnceFunc(func() { close(c.filled) })
	return c
}

// follow keeps it current until ctx ends.
func (c *podCache) follow(ctx context.Context, core corev1client.CoreV1Interface, health *watchHealth) {
	defer c.markFull() // whoever waits can no longer write
	selector := fields.AndSelectors(workload.UnfinishedPods, fields.OneTermNotEqualSelector("spec.nodeName", "")).String()
	pods := &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector = selector
			return core.Pods(metav1.NamespaceAll).List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = selector
			return core.Pods(metav1.NamespaceAll).Watch(ctx, options)
		},
	}
	toolscache.NewReflector(health.watched(pods, "Pod"), &corev1.Pod{}, c, 0).RunWithContext(ctx)
}

func (c *podCache) isFull() bool {
	select {
	case <-c.filled:
		return true
	default:
		return false
	}
}

func (c *podCache) read(from func() []*workload.Placed) []*workload.Placed {
	<-c.filled
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return from()
}

func (c *podCache) all() []*workload.Placed {
	return c.read(func() []*workload.Placed { return slices.Concat(slices.Collect(maps.Values(c.byNode))...) })
}

// count does not wait.
func (c *podCache) count() (count int) {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	for _, pods := range c.byNode {
		count += len(pods)
	}
	return count
}

func (c *podCache) in(namespace string) []*workload.Placed {
	return c.read(func() []*workload.Placed { return slices.Clone(c.byNamespace[namespace]) })
}

func (c *podCache) on(node string) []*workload.Placed {
	return c.read(func() []*workload.Placed { return slices.Clone(c.byNode[node]) })
}

// changes calls add for each change from when a reconciler starts. That must go through all its objects then anyway.
func (c *podCache) changes(add func(context.Context, queue, podChange)) source.Source {
	return source.Func(func(ctx context.Context, q queue) error {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.subscribers = append(c.subscribers, func(change podChange) { add(ctx, q, change) })
		return nil
	})
}

// turnover queues the whole cluster when a pod comes or goes.
func (c *podCache) turnover() source.Source {
	return c.changes(func(_ context.Context, q queue, change podChange) {
		if change.cameOrWent() {
			q.AddAfter(whole, slowly)
		}
	})
}

func (c *podCache) Add(item any) error    { return c.Update(item) }
func (c *podCache) Update(item any) error { pod := placed(item); c.set(pod, pod); return nil }
func (c *podCache) Delete(item any) error { c.set(placed(item), nil); return nil }
func (c *podCache) Resync() error         { return nil }

// Replace adds before it removes, so that a node never seems to have more room than it has.
func (c *podCache) Replace(items []any, _ string) error {
	c.mutex.RLock()
	gone := map[types.UID]*workload.Placed{}
	for _, pods := range c.byNode {
		for _, pod := range pods {
			gone[pod.UID] = pod
		}
	}
	c.mutex.RUnlock()
	for _, item := range items {
		pod := placed(item)
		c.set(pod, pod)
		delete(gone, pod.UID)
	}
	for _, pod := range gone {
		c.set(pod, nil)
	}
	c.markFull()
	return nil
}

// set puts a pod in place of the one with the UID of another, or takes that out for nil.
func (c *podCache) set(known, after *workload.Placed) {
	c.mutex.Lock()
	change := podChange{after: after}
	if at := slices.IndexFunc(c.byNode[known.Node], func(pod *workload.Placed) bool { return pod.UID == known.UID }); at >= 0 {
		change.before = c.byNode[known.Node][at]
	}
	c.byNode.apply(known.Node, change)
	c.byNamespace.apply(known.Namespace, change)
	subscribers := c.subscribers
	c.mutex.Unlock()
	for i := 0; i < len(subscribers) && change.pod() != nil; i++ {
		subscribers[i](change)
	}
}

func (index podIndex) apply(key string, change podChange) {
	pods := slices.DeleteFunc(index[key], func(pod *workload.Placed) bool { return pod == change.before })
	if change.after != nil {
		pods = append(pods, change.after)
	}
	if index[key] = pods; len(pods) == 0 {
		delete(index, key)
	}
}

// Transformer lets the reflector keep little of each pod while it gathers a list.
func (c *podCache) Transformer() toolscache.TransformFunc {
	return func(item any) (any, error) { return listedPod{placed(item)}, nil }
}

type listedPod struct{ *workload.Placed }

func (p listedPod) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name}
}

func placed(item any) *workload.Placed {
	if listed, is := item.(listedPod); is {
		return listed.Placed
	}
	p := workload.PlacedOf(item.(*corev1.Pod))
	p.Namespace, p.Node, p.Requests = unique.Make(p.Namespace).Value(), unique.Make(p.Node).Value(), sharedAmounts(p.Requests)
	return p
}
