package controller

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// only narrows a source where no selector can. To an informer, an object that is not wanted is one that has been deleted.
func only(wanted func(metav1.Object) bool, source toolscache.ListerWatcher) toolscache.ListerWatcher {
	inner := toolscache.ToListerWatcherWithContext(source)
	unwanted := func(item runtime.Object) bool { return !wanted(item.(metav1.Object)) }
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := inner.ListWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			items, err := meta.ExtractList(list)
			if err != nil {
				return nil, err
			}
			return list, meta.SetList(list, slices.DeleteFunc(items, unwanted))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			changes, err := inner.WatchWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			return watch.Filter(changes, func(change watch.Event) (watch.Event, bool) {
				if (change.Type == watch.Added || change.Type == watch.Modified) && unwanted(change.Object) {
					change.Type = watch.Deleted
				}
				return change, true
			}), nil
		},
	}
}
