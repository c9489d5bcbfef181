package isolation

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Range is a line of a uid_map or gid_map, as the host sees it: Count IDs from Inside are the host's from Host.
type Range struct{ Inside, Host, Count int64 }

func (r Range) end() int64 { return r.Host + r.Count }

// Map is a uid_map or a gid_map. It is empty from the creation of a user namespace until it is written.
type Map []Range

var identity = Map{{0, 0, math.MaxUint32}}

// ParseMap reads a map as /proc shows it.
func ParseMap(text string) (Map, error) {
	var m Map
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		var numbers []int64
		for _, field := range fields {
			if number, err := strconv.ParseUint(field, 10, 32); err == nil {
				numbers = append(numbers, int64(number))
			}
		}
		if len(fields) != 3 || len(numbers) != 3 || numbers[2] == 0 {
			return nil, fmt.Errorf("%.60q is not a range of IDs", strings.TrimSpace(line))
		}
		m = append(m, Range{numbers[0], numbers[1], numbers[2]})
	}
	return m, nil
}

// IsHost reports whether this is the map of the host's own user namespace.
func (m Map) IsHost() bool { return slices.Equal(m, identity) }

func (m Map) String() string {
	lines := make([]string, len(m))
	for i, r := range m {
		lines[i] = fmt.Sprintf("%d %d %d", r.Inside, r.Host, r.Count)
	}
	return strings.Join(lines, ", ")
}

func (m Map) size() (size int64) {
	for _, r := range m {
		size += r.Count
	}
	return size
}

// lowest returns the lowest of the host's IDs that the map has.
func (m Map) lowest() int64 {
	lowest := int64(math.MaxInt64)
	for _, r := range m {
		lowest = min(lowest, r.Host)
	}
	return lowest
}

// contains holds for the map of any user namespace that is nested in m's: the kernel fits each range into one of the parent's.
func (m Map) contains(other Map) bool {
	return !slices.ContainsFunc(other, func(o Range) bool {
		return !slices.ContainsFunc(m, func(r Range) bool { return r.Host <= o.Host && o.end() <= r.end() })
	})
}

func (m Map) overlaps(other Map) bool {
	return slices.ContainsFunc(other, func(o Range) bool {
		return slices.ContainsFunc(m, func(r Range) bool { return r.Host < o.end() && o.Host < r.end() })
	})
}
