package agent

import (
	"context"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"bulkhead.dev/bulkhead/internal/isolation"
)

// podWatch follows the pods of one node.
type podWatch struct {
	store cache.Store
	// changed has a value after any change that may bear on a verdict.
	changed chan struct{}
}

// watchedPod is the little that is kept of a pod.
type watchedPod struct {
	metav1.ObjectMeta
	pod isolation.Pod
	// sandbox is kept only so that its start is a change.
	sandbox bool
}

// watchPods returns once it has every pod.
func watchPods(ctx context.Context, config *rest.Config, node string) (*podWatch, error) {
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	w := &podWatch{changed: make(chan struct{}, 1)}
	notify := func(any) {
		select {
		case w.changed <- struct{}{}:
		default:
		}
	}
	var informer cache.Controller
	w.store, informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(core.RESTClient(), "pods", metav1.NamespaceAll, PodsOn(node)),
		ObjectType:    &corev1.Pod{},
		Transform:     slim,
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(before, after any) {
			if !reflect.DeepEqual(before, after) {
				notify(after)
			}
		}},
	})
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return w, ctx.Err()
}

func slim(item any) (any, error) {
	pod, isPod := item.(*corev1.Pod)
	if !isPod {
		return item, nil
	}
	watched := &watchedPod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, pod: isolation.FromAPI(pod)}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReadyToStartContainers && condition.Status == corev1.ConditionTrue {
			watched.sandbox = true
		}
	}
	return watched, nil
}

func (w *podWatch) pods() []isolation.Pod {
	var pods []isolation.Pod
	for _, item := range w.store.List() {
		pods = append(pods, item.(*watchedPod).pod)
	}
	return pods
}
