package offline

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"bulkhead.dev/bulkhead/internal/evaluate"
	"bulkhead.dev/bulkhead/internal/scheme"
)

// objectList stands in for a cluster, so that the configuration is read from files by the code that reads it from one.
type objectList []evaluate.Object

// Get finds nothing: what is read by name is the controller's own state.
func (objectList) Get(_ context.Context, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (l objectList) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	kind, err := apiutil.GVKForObject(list, scheme.Scheme)
	if err != nil {
		return err
	}
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	var items []runtime.Object
	for _, object := range l {
		if object.GetObjectKind().GroupVersionKind() == kind {
			items = append(items, object)
		}
	}
	return meta.SetList(list, items)
}
