//go:build cluster

package e2e

import (
	"cmp"
	"context"
	"os"
	"testing"
)

// realCluster starts a private cluster with real nodes and without Bulkhead. It skips the test where there can be none.
func realCluster(t *testing.T) *cluster {
	t.Helper()
	c, err := start(t.Context(), ".cluster-"+t.Name(), cmp.Or(os.Getenv("BULKHEAD_NODES"), "auto"))
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.controllerErrors())
		}
		must(t, c.Manage(context.WithoutCancel(t.Context()), "down").Err)
	})
	c.needRealNodes(t)
	return c
}
