// Package store watches and writes the objects that Bulkhead keeps applied. It caches only those with our label, so
// its memory does not follow the number of other people's.
package store

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/managed"
)

const (
	syncTimeout = 30 * time.Second
	sourceIndex = "source"
)

// Store has a watch for each kind in use.
type Store struct {
	client  client.Client
	dynamic dynamic.Interface

	mutex       sync.RWMutex
	watches     map[schema.GroupVersionKind]watch
	subscribers []func(Event)
}

type watch struct {
	objects cache.Indexer
	stop    context.CancelFunc
}

// Event tells of a change to one of our objects.
type Event struct {
	Kind      schema.GroupVersionKind
	Namespace string
	Source    managed.Source
	// Created is set for an object that is new to the cache, and Initial for one that the cache started with.
	Created, Initial bool
}

// New returns a store that watches nothing yet. The client must not read from a cache.
func New(live client.Client, dynamic dynamic.Interface) *Store {
	return &Store{client: client.WithFieldOwner(live, managed.FieldManager), dynamic: dynamic, watches: map[schema.GroupVersionKind]watch{}}
}

// Subscribe calls a function for every later change.
func (s *Store) Subscribe(notify func(Event)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.subscribers = append(s.subscribers, notify)
}

// Watch makes these the watched kinds, and returns once all are in the cache. An optional kind that the client may not
// list is left out: applying an object of it then says which right is missing. The watches end with ctx. It must not be
// called concurrently.
func (s *Store) Watch(ctx context.Context, required, optional sets.Set[schema.GroupVersionKind]) error {
	kinds := required.Union(optional)
	for kind := range kinds.Difference(s.Kinds()) {
		if err := s.start(ctx, kind); err != nil && (required.Has(kind) || !apierrors.IsForbidden(err)) {
			return fmt.Errorf("watching %s: %w", kind, err)
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for kind, watch := range s.watches {
		if !kinds.Has(kind) {
			watch.stop()
			delete(s.watches, kind)
		}
	}
	return nil
}

// Kinds returns the watched kinds.
func (s *Store) Kinds() sets.Set[schema.GroupVersionKind] {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return sets.KeySet(s.watches)
}

func (s *Store) start(ctx context.Context, kind schema.GroupVersionKind) error {
	mapping, err := s.client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	// An informer would only retry.
	if _, err := s.dynamic.Resource(mapping.Resource).List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.SourceKindLabel, FieldSelector: "metadata.name=none"}); err != nil {
		return err
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(s.dynamic, mapping.Resource, metav1.NamespaceAll, 0,
		cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc, sourceIndex: indexSource},
		func(options *metav1.ListOptions) { options.LabelSelector = v1alpha1.SourceKindLabel },
	).Informer()
	if err := informer.SetTransform(pack); err != nil {
		return err
	}
	changed := Event{Kind: kind}
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(item any, initial bool) { s.publish(Event{Kind: kind, Created: true, Initial: initial}, item) },
		UpdateFunc: func(old, item any) { s.publish(changed, old); s.publish(changed, item) },
		DeleteFunc: func(item any) { s.publish(changed, item) },
	})
	if err != nil {
		return err
	}

	running, stop := context.WithCancel(ctx)
	go informer.RunWithContext(running)
	err = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, syncTimeout, true, func(context.Context) (bool, error) {
		return informer.HasSynced(), nil
	})
	if err != nil {
		stop()
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.watches[kind] = watch{informer.GetIndexer(), stop}
	return nil
}

func (s *Store) publish(change Event, item any) {
	if tombstone, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = tombstone.Obj
	}
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if object, ok := item.(*packed); ok {
		change.Namespace, change.Source = object.Namespace, object.source
		for _, notify := range s.subscribers {
			notify(change)
		}
	}
}
