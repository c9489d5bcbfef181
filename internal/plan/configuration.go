package plan

import (
	"errors"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/profile"
	"bulkhead.dev/bulkhead/internal/template"
)

// Configuration is what admins have written.
type Configuration struct {
	// Selector is nil if there is none.
	Selector *v1alpha1.SecurityProfileSelector
	Catalog  *profile.Catalog
	Pools    map[string]v1alpha1.PoolSpec
	Facts    Facts
}

// Plan plans the cluster as if the selector named a profile.
func (c *Configuration) Plan(name string, scopes template.Scopes) (*Cluster, error) {
	resolved, err := c.Catalog.Resolve(name)
	if err != nil {
		return nil, err
	}
	return New(c.input(resolved), scopes)
}

func (c *Configuration) input(resolved *profile.Resolved) Input {
	input := Input{Profile: resolved, AutoApplied: c.Catalog.AutoApplied(), Pools: c.Pools, Facts: c.Facts}
	if c.Selector != nil {
		input.Selector = c.Selector.Spec
	}
	return input
}

// Choose returns the plan to enforce, which is nil if no good profile has ever been selected, and why it is not the
// selected profile's. A missing or broken profile leaves the last good one in force. A missing selector leaves
// everything as it last was, so that deleting it loosens nothing.
func Choose(c *Configuration, last *Input, scopes template.Scopes) (*Cluster, error) {
	if c.Selector == nil || c.Selector.Spec.Enforce == "" {
		if last == nil {
			return nil, nil
		}
		frozen, err := New(*last, scopes)
		return frozen, errors.Join(errors.New("the selector names no profile"), err)
	}
	selected, problem := c.Plan(c.Selector.Spec.Enforce, scopes)
	if problem == nil || last == nil {
		return selected, problem
	}
	kept, err := New(c.input(last.Profile), scopes)
	return kept, errors.Join(problem, err)
}
