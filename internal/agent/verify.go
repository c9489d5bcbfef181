package agent

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"bulkhead.dev/bulkhead/internal/host"
	"bulkhead.dev/bulkhead/internal/isolation"
)

// settleTime is far longer than a runtime takes to enter a pod.
const settleTime = time.Second

// Verify scans a node's processes, and judges the pods that describe gives for the scan. Where a process that is only
// passing through could have spoilt a verdict, it looks again.
func Verify(ctx context.Context, root *host.Root, self types.UID, idsPerPod int64, describe func(isolation.Scan) []isolation.Pod) ([]isolation.Result, error) {
	scan, err := root.PodProcesses(self)
	if err != nil {
		return nil, err
	}
	pods := describe(scan)
	results := isolation.Judge(pods, scan, idsPerPod)
	if !slices.ContainsFunc(results, func(r isolation.Result) bool { return r.Unsettled }) {
		return results, nil
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(settleTime):
	}
	again, err := root.PodProcesses(self)
	return isolation.Judge(pods, again.Since(scan), idsPerPod), err
}
