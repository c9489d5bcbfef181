package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"bulkhead.dev/bulkhead/internal/managed"
)

// Objects is what templates ask for in one namespace, or at cluster scope.
type Objects struct {
	Wanted []*unstructured.Unstructured
	// Leftovers are to be removed once all that is wanted is there.
	Leftovers []*unstructured.Unstructured
	Conflicts []Problem
}

// Problem is something that a source asks for and does not get.
type Problem struct {
	Source  managed.Source
	Message string
}

// settle gives each object to one template: the one that has it already, or else the first to claim it.
func (c *Cluster) settle(claims, live []*unstructured.Unstructured, sourceKind string) Objects {
	holders := map[managed.ID]managed.Source{}
	for _, object := range live {
		holders[managed.IDOf(object)] = managed.SourceOf(object)
	}
	winners := map[managed.ID]*unstructured.Unstructured{}
	for _, claim := range claims {
		id := managed.IDOf(claim)
		if winners[id] == nil || managed.SourceOf(claim) == holders[id] {
			winners[id] = claim
		}
	}

	var objects Objects
	for _, claim := range claims {
		id := managed.IDOf(claim)
		rival := managed.SourceOf(winners[id])
		if holder := holders[id]; holder.Kind != "" && (holder.Kind != sourceKind || c.broken(holder)) {
			rival = holder
		} else if winners[id] == claim {
			objects.Wanted = append(objects.Wanted, claim)
			continue
		}
		objects.Conflicts = append(objects.Conflicts, Problem{managed.SourceOf(claim), fmt.Sprintf("conflict: %s belongs to %s", id, rival)})
	}
	objects.Leftovers = slices.DeleteFunc(managed.Leftovers(live, objects.Wanted), func(object *unstructured.Unstructured) bool {
		source := managed.SourceOf(object)
		return source.Kind != sourceKind || c.broken(source)
	})
	return objects
}

// broken reports whether a source cannot say what it wants, and so keeps what it has.
func (c *Cluster) broken(source managed.Source) bool {
	return slices.ContainsFunc(c.Rules, func(r Rule) bool { return r.Broken != nil && r.Source() == source })
}
