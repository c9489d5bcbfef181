package controller

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bulkhead.dev/bulkhead/internal/progress"
)

// ledger remembers what became of each namespace and tenant, for status to sum up. A restart rebuilds it without a write.
type ledger struct {
	mutex      sync.RWMutex
	namespaces map[string]entry
	// tenants are those whose owners have been given their access, or refused it with a reason.
	tenants     sets.Set[string]
	subscribers []func()
}

type entry struct {
	uid types.UID
	progress.Outcome
	// granted is set once this process has written the grant or found it right.
	granted bool
	// bridged is when the namespace got the bridge grant that it holds.
	bridged time.Time
	// seenClosed is since when this process has known the namespace to be closed.
	seenClosed time.Time
}

func newLedger() *ledger {
	return &ledger{namespaces: map[string]entry{}, tenants: sets.New[string]()}
}

func (l *ledger) subscribe(notify func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.subscribers = append(l.subscribers, notify)
}

func (l *ledger) change(apply func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	apply()
	for _, notify := range l.subscribers {
		notify()
	}
}

func (l *ledger) put(name string, e entry) { l.change(func() { l.namespaces[name] = e }) }
func (l *ledger) forget(name string)       { l.change(func() { delete(l.namespaces, name) }) }
func (l *ledger) putTenant(name string)    { l.change(func() { l.tenants.Insert(name) }) }
func (l *ledger) forgetTenant(name string) { l.change(func() { l.tenants.Delete(name) }) }

// get returns an empty entry for a namespace that has not been seen, even if another of its name has.
func (l *ledger) get(name string, uid types.UID) entry {
	l.mutex.RLock()
	defer l.mutex.RUnlock()
	if e := l.namespaces[name]; e.uid == uid {
		return e
	}
	return entry{uid: uid}
}

func (l *ledger) hasTenant(name string) bool {
	l.mutex.RLock()
	defer l.mutex.RUnlock()
	return l.tenants.Has(name)
}

// allAt reports whether no namespace that has been seen still has work from an older revision.
func (l *ledger) allAt(revision string) bool {
	l.mutex.RLock()
	defer l.mutex.RUnlock()
	for _, e := range l.namespaces {
		if e.Revision != revision {
			return false
		}
	}
	return true
}
