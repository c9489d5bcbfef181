package record

import (
	"context"
	"reflect"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Keeper holds the stored record. It reads it once, so only the leader may use one.
type Keeper struct {
	Client client.Client
	mutex  sync.Mutex
	loaded *Record
}

// Read returns the record.
func (k *Keeper) Read(ctx context.Context) (Record, error) {
	k.mutex.Lock()
	loaded := k.loaded
	k.mutex.Unlock()
	if loaded != nil {
		return *loaded, nil
	}
	return k.Update(ctx, func(*Record) {})
}

// Update stores the record if the change makes a difference. The change must replace fields, not write into them.
func (k *Keeper) Update(ctx context.Context, change func(*Record)) (Record, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.loaded == nil {
		loaded, err := Load(ctx, k.Client)
		if err != nil {
			return Record{}, err
		}
		k.loaded = &loaded
	}
	next := *k.loaded
	change(&next)
	if !reflect.DeepEqual(next, *k.loaded) && next.digestAsLoaded() != k.loaded.digestAsLoaded() {
		if err := next.Save(ctx, k.Client); err != nil {
			return Record{}, err
		}
	}
	k.loaded = &next
	return next, nil
}
