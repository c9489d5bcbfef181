package conform

import (
	"context"
	"fmt"
	"slices"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/isolation"
)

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
	nodeUsers := isolation.Map{{Count: v1alpha1.DefaultIDsPerPod}}
	var taken isolation.Map
	for _, c := range canaries {
		what := fmt.Sprintf("the uid_map of a pod of %s on %s", c.pod.Namespace, c.pod.Spec.NodeName)
		ids, err := isolation.ParseMap(c.UIDMap)
		switch {
		case err != nil || len(ids) == 0:
			t.unknown(what, "the pod read %q", c.UIDMap)
		// A node may itself be in a user namespace, whose map a pod without one then shows.
		case inUserNamespace(&c.pod.Spec) == "" || shareIDs(ids, nodeUsers):
			t.fail(what, "%s, so its users are the node's", ids)
		case shareIDs(ids, taken):
			t.fail(what, "%s, which overlaps that of the other tenant's pod", ids)
		default:
			t.pass(what, "%s", ids)
		}
		taken = slices.Concat(taken, ids)
	}
}

func shareIDs(a, b isolation.Map) bool {
	return slices.ContainsFunc(a, func(x isolation.Range) bool {
		return slices.ContainsFunc(b, func(y isolation.Range) bool { return x.Host < y.Host+y.Count && y.Host < x.Host+x.Count })
	})
}
