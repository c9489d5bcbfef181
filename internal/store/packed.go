package store

import (
	"bytes"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"bulkhead.dev/bulkhead/internal/managed"
)

// packed is an object in the cache. As JSON it takes a tenth of the memory that its maps would, and has no pointers for
// the garbage collector to follow.
type packed struct {
	metav1.ObjectMeta
	source managed.Source
	json   []byte
}

func pack(item any) (any, error) {
	object, ok := item.(*unstructured.Unstructured)
	if !ok {
		return item, nil
	}
	managed.Compact(object)
	text, err := json.Marshal(object.Object)
	source := managed.SourceOf(object)
	return &packed{
		ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion()},
		source:     unique.Make(source).Value(), json: bytes.Clone(text),
	}, err
}

func (p *packed) unpack() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	utilruntime.Must(json.Unmarshal(p.json, &object.Object))
	return object
}
