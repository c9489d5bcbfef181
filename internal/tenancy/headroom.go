package tenancy

import (
	"cmp"
	"slices"
	"strings"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/glob"
)

// maxEntryBytes is more than the API lets one tenant add to the directory.
const maxEntryBytes = 64 << 10

// Headroom is what admitting a Tenant, a Pool or the selector needs to know of the others to hold it to the limits. On
// a cluster that is far from them, it does not change.
type Headroom struct {
	// DirectoryBytes is what is left of MaxDirectoryBytes, up to maxEntryBytes.
	DirectoryBytes int
	// PoolsByIDs has the pools' names by their IDs per pod, if there are more than MaxPools.
	PoolsByIDs map[int64][]string
	// Saturated are those whose patterns match MaxPools already, and could match more.
	Saturated []Saturated
}

// Saturated is a tenant that can use no further pool.
type Saturated struct {
	// Tenant is empty for the selector's pools.
	Tenant  string
	Allowed []v1alpha1.NamePattern
	MaxIDs  int64
}

// Headroom says how near to the limits some tenants and the selector's pools are.
func (p Pools) Headroom(tenants []v1alpha1.Tenant, directory Directory, selector *v1alpha1.PoolAccess) Headroom {
	h := Headroom{DirectoryBytes: min(directory.room(), maxEntryBytes)}
	if len(p.names) > MaxPools {
		h.PoolsByIDs = map[int64][]string{}
		for _, name := range p.names {
			h.PoolsByIDs[p.specs[name].IDsPerPod] = append(h.PoolsByIDs[p.specs[name].IDsPerPod], name)
		}
	}
	if p.saturate(selector, widthLimits{}) {
		h.Saturated = append(h.Saturated, Saturated{Allowed: selector.Allowed})
	}
	for i := range tenants {
		if access, limits := tenants[i].Spec.Pools, widthLimitsOf(&tenants[i]); p.saturate(access, limits) {
			h.Saturated = append(h.Saturated, Saturated{tenants[i].Name, access.Allowed, limits.maxIDs})
		}
	}
	slices.SortFunc(h.Saturated, func(a, b Saturated) int { return cmp.Compare(a.Tenant, b.Tenant) })
	return h
}

func (p Pools) saturate(access *v1alpha1.PoolAccess, limits widthLimits) bool {
	open := func(pattern v1alpha1.NamePattern) bool { return strings.Contains(string(pattern), "*") }
	if access == nil || len(p.names) < MaxPools || !slices.ContainsFunc(access.Allowed, open) {
		return false
	}
	matched := 0
	for _, name := range p.names {
		if glob.MatchAny(access.Allowed, name) && !limits.exclude(p.specs[name]) {
			matched++
		}
	}
	return matched == MaxPools
}
