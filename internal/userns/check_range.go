package userns

import (
	"errors"
	"fmt"

	"bulkhead.dev/bulkhead/internal/userns/subid"
)

func checkRange(n *Node) []Item {
	pool, faults := n.pool()
	switch {
	case pool == nil:
		return faults
	case !n.Kubelet.settled():
		return one(unknown(errUnsettled))
	}
	k, name := n.Kubelet, n.rangeName(*pool)
	size, pods := uint64(k.idsPerPod()), uint64(k.MaxPods.Value)
	fix := runPrepare
	if most := MostPods(k.idsPerPod()); most < k.MaxPods.Value {
		fix += fmt.Sprintf(" --max-pods %d", most)
	}
	var items []Item
	if pool.First < size {
		items = append(items, fatalf(fix, "%s starts below idsPerPod, %d", name, size))
	}
	if pool.First%size != 0 || pool.Count%size != 0 {
		items = append(items, fatalf(fix, "%s is not aligned: its first ID and its count must be multiples of idsPerPod, %d", name, size))
	}
	if pool.Count/size < pods {
		items = append(items, fatalf(fix, "%s holds %d pods of %d IDs, but maxPods is %d", name, pool.Count/size, size, pods))
	}
	switch {
	case pool.End() <= subid.Limit:
	case n.UsesDefaultRange():
		items = append(items, warnf(fix, "%s ends in a slot that the kernel can't map, so about 1 pod in %d would not start", name, pool.Count/size))
	default:
		item := failf(fix, "%s goes past %d, the last ID that the kernel can map", name, uint64(subid.Limit-1))
		item.StopsKubelet = k.maybeMended() || max(pool.First, pool.Count) > subid.Limit
		items = append(items, item)
	}
	return append(items, passf("%s holds %d pods of %d IDs", name, pool.Count/size, size))
}

// MostPods is how many pods of that size the 32-bit IDs hold, less the host's slot and the top one.
func MostPods(idsPerPod int64) int64 { return subid.Limit/idsPerPod - 1 }

func (n *Node) rangeName(pool subid.Range) string {
	if n.UsesDefaultRange() {
		return "the default range " + pool.String()
	}
	return User + ":" + pool.String()
}

// checkOverlap does what kubelet does not. Whoever shares IDs with a pod can signal its processes and read its memory.
func checkOverlap(n *Node) []Item {
	pool, _ := n.pool()
	if pool == nil {
		return one(unknown(errors.New("kubelet's range is not known")))
	}
	var items []Item
	for _, claim := range n.Claims() {
		if !claim.Range.Overlaps(*pool) {
			continue
		}
		item := failf(runPrepare, "%s overlaps %s", n.rangeName(*pool), claim.Holder)
		if claim.Dormant || n.UsesDefaultRange() { // the default overlaps every range, and nobody chose it
			item.Outcome = Warn
		}
		items = append(items, item)
	}
	if err := errors.Join(n.SubUID.Err, n.SubGID.Err, n.Group.Err); err != nil {
		items = append(items, unknown(err))
	}
	if n.SubIDSource != "" {
		items = append(items, unknown(fmt.Errorf("the other ranges in %s can't be listed", n.SubIDSource)))
	}
	return append(items, passf("no other owner, user or group in /etc has an ID in kubelet's range"))
}
