package controller

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/managed"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/preview"
	"bulkhead.dev/bulkhead/internal/progress"
	"bulkhead.dev/bulkhead/internal/tenancy"
)

// stage is how far the admission policies have been shown to work since this process started.
type stage int

const (
	unguarded stage = iota
	// guarded means that no one else can write a grant, and new namespaces are born closed.
	guarded
	// proven means that grants are enforced too, so owners can be let in.
	proven
)

// view is what the cluster-wide reconcilers have concluded. Each field has one writer, and is replaced, not changed.
type view struct {
	// From the planner. The plan is nil until a good profile is selected.
	plan     *plan.Cluster
	mutation v1alpha1.Mutation
	// selector is the version that was planned, and profileProblem why its profile is not the plan's.
	selector       specVersion
	profileProblem string
	// generations are those of the profiles and templates that were planned.
	generations map[managed.Source]int64

	// From the admission reconciler: what the API server was last shown to enforce, and for which plan.
	admittedRevision  string
	stage             stage
	directory         tenancy.Directory
	directoryRevision string
	admissionProblem  string

	// From the reconciler of ClusterTemplates.
	clusterObjects progress.Outcome

	// From the previewer.
	previewed previewed
}

// specVersion tells one spec of an object from another, even if the object was deleted and made again in between.
type specVersion struct {
	uid        types.UID
	generation int64
}

func versionOf(object metav1.Object) specVersion {
	return specVersion{object.GetUID(), object.GetGeneration()}
}

// previewed is the result of previewing a profile: a gap or a problem.
type previewed struct {
	selector          specVersion
	profile           string
	profileGeneration int64
	gap               *preview.Gap
	problem           string
}

func (v view) planRevision() string {
	if v.plan == nil {
		return ""
	}
	return v.plan.Revision
}

// revision changes whenever a namespace may need other work.
func (v view) revision() string {
	switch {
	case v.plan == nil || v.stage == unguarded:
		return ""
	case v.stage == guarded:
		return v.plan.Revision + "-guarded"
	default:
		return v.plan.Revision
	}
}

// board passes the view between reconcilers.
type board struct {
	mutex       sync.Mutex
	view        view
	subscribers []func(before, after view)
}

func (b *board) read() view {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.view
}

func (b *board) update(change func(*view)) {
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
func (b *board) subscribe(notify func(before, after view)) {
	b.mutex.Lock()
	b.subscribers = append(b.subscribers, notify)
	b.mutex.Unlock()
	notify(view{}, b.read())
}
