package controller

import (
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"bulkhead.dev/bulkhead/internal/controller/status"
	"bulkhead.dev/bulkhead/internal/plan/rulestatus"
)

// board passes the view between reconcilers. It also has what became of each namespace and tenant, for status to sum up.
// A restart rebuilds it without a write.
type board struct {
	mutex      sync.Mutex
	view       status.View
	namespaces map[string]entry
	// tenants are those whose owners have been given their access, or refused it with a reason.
	tenants     map[string]bool
	subscribers []func(before, after status.View)
}

type entry struct {
	uid types.UID
	rulestatus.Outcome
	// granted is set once this process has written the grant or found it right, and until it fails to write another.
	granted bool
	// failingSince is since when it has failed to get so far, and refused is set once that has lasted for refusalTime.
	failingSince time.Time
	refused      bool
	// bridgedUntil is when the namespace may let go of the bridge grant that it holds.
	bridgedUntil time.Time
	// seenClosed is since when this process has known the namespace to be closed.
	seenClosed time.Time
}

func (b *board) read() status.View {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.view
}

func (b *board) update(change func(*status.View)) {
	b.mutex.Lock()
	before := b.view
	change(&b.view)
	after, subscribers := b.view, b.subscribers
	b.mutex.Unlock()
	for _, notify := range subscribers {
		notify(before, after)
	}
}

// subscribe reports every change, starting with the one from nothing to the present view.
func (b *board) subscribe(notify func(before, after status.View)) {
	b.mutex.Lock()
	b.subscribers = append(b.subscribers, notify)
	b.mutex.Unlock()
	notify(status.View{}, b.read())
}

// refusalTime keeps a passing failure from closing a namespace. No safety rests on it.
const refusalTime = 2 * time.Second

func (b *board) put(name string, e entry) {
	if e.granted || e.Failure == "" {
		e.failingSince = time.Time{}
	} else if e.failingSince.IsZero() {
		e.failingSince = time.Now()
	}
	e.refused = !e.failingSince.IsZero() && time.Since(e.failingSince) >= refusalTime
	b.update(func(v *status.View) {
		if was := b.namespaces[name]; e.refused != was.refused || e.granted && v.Unwritable.Has(name) {
			v.UnwritableChanges++
		}
		b.namespaces[name] = e
	})
}

func (b *board) forget(name string) {
	b.update(func(v *status.View) {
		if delete(b.namespaces, name); v.Unwritable.Has(name) {
			v.UnwritableChanges++
		}
	})
}

func (b *board) putTenant(name string)    { b.update(func(*status.View) { b.tenants[name] = true }) }
func (b *board) forgetTenant(name string) { b.update(func(*status.View) { delete(b.tenants, name) }) }

// get returns an empty entry for a namespace that has not been seen, even if another of its name has.
func (b *board) get(namespace metav1.Object) entry {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if e := b.namespaces[namespace.GetName()]; e.uid == namespace.GetUID() {
		return e
	}
	return entry{uid: namespace.GetUID()}
}

func (b *board) countNamespaces() int {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return len(b.namespaces)
}

func (b *board) hasTenant(name string) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.tenants[name]
}

// allAt reports whether no namespace that has been seen still has work from an older revision.
func (b *board) allAt(revision string) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, e := range b.namespaces {
		if e.Revision != revision {
			return false
		}
	}
	return true
}
