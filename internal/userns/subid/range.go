// Package subid reads /etc/subuid and /etc/subgid exactly as shadow does, and says where that may surprise.
package subid

import (
	"fmt"
	"math"
)

// Limit is the first ID that no process can have, since it is (uid_t)-1.
const Limit = math.MaxUint32

// Range is a run of IDs. Its numbers are as wide as those that shadow reads.
type Range struct {
	First uint64 `json:"first"`
	Count uint64 `json:"count"`
}

// End is the first ID after the range. It does not wrap around.
func (r Range) End() uint64 { return r.First + min(r.Count, math.MaxUint64-r.First) }

// Overlaps reports whether some ID is in both ranges.
func (r Range) Overlaps(other Range) bool {
	return max(r.First, other.First) < min(r.End(), other.End())
}

// Contains reports whether all of the other range is in this one.
func (r Range) Contains(other Range) bool { return r.First <= other.First && other.End() <= r.End() }

// String spells the range as the files do.
func (r Range) String() string { return fmt.Sprintf("%d:%d", r.First, r.Count) }
