package controller

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clientfeatures "k8s.io/client-go/features"
	featurestesting "k8s.io/client-go/features/testing"
	toolscache "k8s.io/client-go/tools/cache"
)

func TestAnInformerHoldsOnlyWhatIsWantedNow(t *testing.T) {
	secret := func(name string, wanted bool) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"}, Immutable: &wanted}
	}
	for start, streams := range map[string]bool{"from a list": false, "from a stream": true} {
		t.Run(start, func(t *testing.T) {
			featurestesting.SetFeatureDuringTest(t, clientfeatures.WatchListClient, streams)
			synctest.Test(t, func(t *testing.T) {
				changes := watch.NewRaceFreeFake()
				source := only(func(o metav1.Object) bool { return *o.(*corev1.Secret).Immutable }, &toolscache.ListWatch{
					ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
						return &corev1.SecretList{Items: []corev1.Secret{*secret("a", true), *secret("b", false)}}, nil
					},
					WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return changes, nil },
				})
				if streams {
					end := secret("", false)
					end.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
					changes.Add(secret("a", true))
					changes.Add(secret("b", false))
					changes.Action(watch.Bookmark, end)
				}
				informer := toolscache.NewSharedInformer(source, &corev1.Secret{}, 0)
				go informer.RunWithContext(t.Context())
				holds := func(want ...string) {
					t.Helper()
					synctest.Wait()
					if got := slices.Sorted(slices.Values(informer.GetStore().ListKeys())); !slices.Equal(got, want) {
						t.Errorf("it holds %v, want %v", got, want)
					}
				}
				holds("a")
				changes.Modify(secret("b", true))
				changes.Add(secret("c", false))
				holds("a", "b")
				changes.Modify(secret("a", false))
				holds("b")
			})
		})
	}
}
