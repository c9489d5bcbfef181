package store

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"bulkhead.dev/bulkhead/internal/managed"
)

// In returns our objects in a namespace, or for "" the cluster-scoped ones. Any kinds of source narrow them.
func (s *Store) In(namespace string, sourceKinds ...string) []*unstructured.Unstructured {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	var objects []*unstructured.Unstructured
	for _, watch := range s.watches {
		objects = append(objects, watch.indexed(cache.NamespaceIndex, namespace, sourceKinds...)...)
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
	if object, ok := item.(*packed); ok {
		return object.unpack()
	}
	return nil
}

// Has is a cheaper way to ask whether Get would return an object.
func (s *Store) Has(kind schema.GroupVersionKind, namespace, name string) bool {
	watch, exists := s.watchOf(kind)
	if exists {
		_, exists, _ = watch.objects.GetByKey(cache.NewObjectName(namespace, name).String())
	}
	return exists
}

// Sources returns those that have objects of a kind, and are of one of some kinds themselves.
func (s *Store) Sources(kind schema.GroupVersionKind, sourceKinds ...string) []managed.Source {
	watch, ok := s.watchOf(kind)
	if !ok {
		return nil
	}
	var sources []managed.Source
	for _, source := range watch.objects.ListIndexFuncValues(sourceIndex) {
		if sourceKind, name, _ := strings.Cut(source, "/"); slices.Contains(sourceKinds, sourceKind) {
			sources = append(sources, managed.Source{Kind: sourceKind, Name: name})
		}
	}
	return sources
}

func (s *Store) watchOf(kind schema.GroupVersionKind) (watch, bool) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	watch, ok := s.watches[kind]
	return watch, ok
}

func (w watch) indexed(index, value string, sourceKinds ...string) []*unstructured.Unstructured {
	items, _ := w.objects.ByIndex(index, value) // fails only for an unknown index
	var objects []*unstructured.Unstructured
	for _, item := range items {
		if object, ok := item.(*packed); ok && (sourceKinds == nil || slices.Contains(sourceKinds, object.source.Kind)) {
			objects = append(objects, object.unpack())
		}
	}
	return objects
}

func indexSource(item any) ([]string, error) {
	if object, ok := item.(*packed); ok {
		return []string{object.source.String()}, nil
	}
	return nil, nil
}
