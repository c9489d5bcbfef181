package conform

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// idRange is a line of a uid_map: count IDs from inside are those from outside on the node.
type idRange struct{ inside, outside, count int64 }

func (r idRange) overlaps(other idRange) bool {
	return r.outside < other.outside+other.count && other.outside < r.outside+r.count
}

func parseUIDMap(text string) ([]idRange, error) {
	var ranges []idRange
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		var r idRange
		if _, err := fmt.Sscan(line, &r.inside, &r.outside, &r.count); err != nil {
			return nil, fmt.Errorf("%q is not a uid_map", text)
		}
		ranges = append(ranges, r)
	}
	return ranges, nil
}

func checkUIDMap(_ context.Context, t *trial) error {
	canaries, err := t.canaries()
	if err != nil {
		return err
	}
	t.judgeUIDMaps(canaries)
	return nil
}

// judgeUIDMaps takes canaries that ran on one node.
func (t *trial) judgeUIDMaps(canaries []canary) {
	taken := []idRange{{count: v1alpha1.DefaultIDsPerPod}} // the node's own users
	for _, c := range canaries {
		what := fmt.Sprintf("the uid_map of a pod of %s on %s", c.pod.Namespace, c.pod.Spec.NodeName)
		ranges, err := parseUIDMap(c.UIDMap)
		shown := strings.Join(strings.Fields(c.UIDMap), " ")
		switch {
		case err != nil:
			t.unknown(what, "%v", err)
		// A node may itself be in a user namespace, whose map a pod without one then shows.
		case inUserNamespace(&c.pod.Spec) == "" || slices.ContainsFunc(ranges, taken[0].overlaps):
			t.fail(what, "%s, so its users are the node's", shown)
		case slices.ContainsFunc(ranges, func(r idRange) bool { return slices.ContainsFunc(taken, r.overlaps) }):
			t.fail(what, "%s, which overlaps that of the other tenant's pod", shown)
		default:
			t.pass(what, "%s", shown)
		}
		taken = append(taken, ranges...)
	}
}
