package survey

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/internal/capacity/enforce"
	"bulkhead.dev/bulkhead/internal/capacity/karpenter"
)

// ReadAutoscalers reads Karpenter's objects, and looks for cluster-autoscaler, or the lease or status that it writes.
// Those count only in namespaces that are trusted, or a tenant could switch enforcement off.
func ReadAutoscalers(ctx context.Context, reader client.Reader, trusted func(namespace string) bool) (enforce.Autoscalers, error) {
	var found enforce.Autoscalers
	errs := []error{readForeign(ctx, reader, karpenter.NodePoolKind, &found.NodePools), readForeign(ctx, reader, karpenter.OverlayKind, &found.Overlays)}
	for _, sign := range []struct{ apiVersion, kind, name string }{
		{"apps/v1", "Deployment", "cluster-autoscaler"},
		{"coordination.k8s.io/v1", "Lease", "cluster-autoscaler"},
		{"v1", "ConfigMap", "cluster-autoscaler-status"},
	} {
		list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: sign.apiVersion, Kind: sign.kind + "List"}}
		errs = append(errs, reader.List(ctx, list, client.MatchingFields{metav1.ObjectNameField: sign.name}))
		for _, object := range list.Items {
			if trusted(object.Namespace) {
				found.ClusterAutoscaler = fmt.Sprintf("the %s %s/%s", sign.kind, object.Namespace, object.Name)
			}
		}
	}
	return found, errors.Join(errs...)
}

// readForeign reads the objects of a kind that the cluster need not serve.
func readForeign[T any](ctx context.Context, reader client.Reader, kind schema.GroupVersionKind, into *[]T) error {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := reader.List(ctx, list); err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
		return err
	}
	*into = make([]T, len(list.Items))
	for i, item := range list.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &(*into)[i]); err != nil {
			return fmt.Errorf("%s %s: %w", kind.Kind, item.GetName(), err)
		}
	}
	return nil
}

// EachPodOn visits the unfinished pods of a node, or with "" those that have none. The reader must not be a cache.
func EachPodOn(ctx context.Context, reader client.Reader, node string, visit func(*corev1.Pod)) error {
	selector := fields.AndSelectors(UnfinishedPods, fields.OneTermEqualSelector("spec.nodeName", node))
	return each(ctx, reader, newList[corev1.PodList], visit, client.MatchingFieldsSelector{Selector: selector})
}
