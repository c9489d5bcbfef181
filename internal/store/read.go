package store

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"bulkhead.dev/bulkhead/internal/managed"
)

// In returns our objects in a namespace, or for "" the cluster-scoped ones.
func (s *Store) In(namespace string) []*unstructured.Unstructured {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	var objects []*unstructured.Unstructured
	for _, watch := range s.watches {
		objects = append(objects, watch.indexed(cache.NamespaceIndex, namespace)...)
	}
	return objects
}

// From returns the objects of a kind that a source asked for.
func (s *Store) From(kind schema.GroupVersionKind, source managed.Source) []*unstructured.Unstructured {
	watch, ok := s.watchOf(kind)
	if !ok {
		return nil
	}
	return watch.indexed(sourceIndex, source.String())
}

// Get returns one of our objects, or nil.
func (s *Store) Get(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	watch, ok := s.watchOf(kind)
	if !ok {
		return nil
	}
	item, _, _ := watch.objects.GetByKey(cache.NewObjectName(namespace, name).String())
	object, _ := item.(*unstructured.Unstructured)
	return object
}

// Holds reports whether there are objects of a kind that some kinds of source asked for.
func (s *Store) Holds(kind schema.GroupVersionKind, sourceKinds ...string) bool {
	watch, ok := s.watchOf(kind)
	return ok && slices.ContainsFunc(watch.objects.ListIndexFuncValues(sourceIndex), func(source string) bool {
		sourceKind, _, _ := strings.Cut(source, "/")
		return slices.Contains(sourceKinds, sourceKind)
	})
}

func (s *Store) watchOf(kind schema.GroupVersionKind) (watch, bool) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	watch, ok := s.watches[kind]
	return watch, ok
}

func (w watch) indexed(index, value string) []*unstructured.Unstructured {
	items, _ := w.objects.ByIndex(index, value) // fails only for an unknown index
	var objects []*unstructured.Unstructured
	for _, item := range items {
		if object, ok := item.(*unstructured.Unstructured); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

func indexSource(item any) ([]string, error) {
	if object, ok := item.(*unstructured.Unstructured); ok {
		return []string{managed.SourceOf(object).String()}, nil
	}
	return nil, nil
}
