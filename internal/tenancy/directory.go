package tenancy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// MaxDirectoryBytes bounds what is compiled into the namespace policies, which must fit in etcd.
const MaxDirectoryBytes = 512 << 10

// What the quotes and separators take of it, for each tenant and for each of its owners.
const (
	EntryOverhead = 20
	OwnerOverhead = 12
)

// DirectoryFull says why a tenant does not fit.
var DirectoryFull = fmt.Sprintf("the names and owners of all tenants would exceed the limit of %d KiB; use groups as owners, or delete a tenant", MaxDirectoryBytes>>10)

// Entry is what admitting a namespace needs to know of a tenant.
type Entry struct {
	Identities    []string
	Prefix        string
	MaxNamespaces *int32
	Cordoned      bool
	Metadata      v1alpha1.NamespaceMetadata
}

// Directory holds the entries of tenants by name.
type Directory map[string]Entry

// NewDirectory lists tenants, oldest first, leaving out those that do not fit in MaxDirectoryBytes.
func NewDirectory(tenants []v1alpha1.Tenant) Directory {
	byAge := slices.SortedFunc(slices.Values(tenants), func(a, b v1alpha1.Tenant) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	directory, room := Directory{}, MaxDirectoryBytes
	for i := range byAge {
		entry := EntryOf(&byAge[i])
		if size := entry.bytes(byAge[i].Name); size <= room {
			directory[byAge[i].Name], room = entry, room-size
		}
	}
	return directory
}

// Overflows reports whether a tenant is left out for lack of room.
func (d Directory) Overflows(tenant *v1alpha1.Tenant) bool {
	_, listed := d[tenant.Name]
	return !listed && EntryOf(tenant).bytes(tenant.Name) > d.room()
}

func (d Directory) room() int {
	room := MaxDirectoryBytes
	for name, entry := range d {
		room -= entry.bytes(name)
	}
	return room
}

// EntryOf returns a tenant's entry.
func EntryOf(tenant *v1alpha1.Tenant) Entry {
	spec := tenant.Spec
	entry := Entry{Prefix: spec.NamespacePrefix, MaxNamespaces: spec.MaxNamespaces, Cordoned: spec.Cordoned, Metadata: spec.NamespaceMetadata}
	for _, owner := range spec.Owners {
		entry.Identities = append(entry.Identities, Identity(owner))
	}
	return entry
}

func (e Entry) bytes(tenant string) int {
	size := len(tenant) + len(e.Prefix) + EntryOverhead
	for _, identity := range e.Identities {
		size += len(strconv.Quote(identity)) - len(`""`) + len(tenant) + OwnerOverhead
	}
	for _, pattern := range slices.Concat(e.Metadata.Labels, e.Metadata.Annotations) {
		size += len(pattern) + 1
	}
	return size
}

// Full says why a tenant with this many open namespaces gets no other, or nothing if it has room.
func Full(tenant *v1alpha1.Tenant, open int) string {
	if limit := tenant.Spec.MaxNamespaces; limit != nil && open >= int(*limit) {
		return fmt.Sprintf("tenant %s has reached its limit of %d namespaces; delete this one or another", tenant.Name, *limit)
	}
	return ""
}
