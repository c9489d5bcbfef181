//go:build cluster

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"bulkhead.dev/bulkhead/hack/local"
)

// testNode is a real node of a private cluster.
type testNode struct {
	*cluster
	name string
}

// testNode also sees to it that the machine, and so the node, has getsubids.
func (c *cluster) testNode(t *testing.T, name string) testNode {
	t.Helper()
	c.program(t, "getsubids")
	return testNode{c, name}
}

// prepareNode runs bulkhead node prepare on a real node of a private cluster, and restarts its kubelet.
func (c *cluster) prepareNode(t *testing.T, node string, flags ...string) {
	t.Helper()
	n := c.testNode(t, node)
	n.prepare(t, flags...)
	n.stopKubelet(t)
	must(t, n.startKubelet(t))
}

func (n testNode) run(t *testing.T, stdin string, command ...string) local.Result {
	return n.Run(t.Context(), stdin, "cluster", slices.Concat([]string{"exec", "--dir", n.Dir, n.name, "--"}, command)...)
}

func (n testNode) shell(t *testing.T, script string, args ...string) string {
	t.Helper()
	result := n.run(t, "", append([]string{"sh", "-ec", script, "sh"}, args...)...)
	must(t, result.Err)
	return result.Stdout
}

// nodeCommand runs one of the commands under bulkhead node.
func (n testNode) nodeCommand(t *testing.T, command string, flags ...string) local.Result {
	return n.run(t, "", append([]string{filepath.Join(n.Root, "bin", "bulkhead"), "node", command}, flags...)...)
}

// stopKubelet returns once it has ended. It stays down, and its pods run on.
func (n testNode) stopKubelet(t *testing.T) {
	t.Helper()
	n.shell(t, `kill -USR1 1; timeout 90 sh -c 'until [ -e /run/node/kubelet.stopped ]; do sleep 0.02; done'`)
}

// kubeletVerdict is the line with which kubelet gives up, or the one that it writes when all of its checks are past.
var kubeletVerdict = regexp.MustCompile(`"command failed".*\n|panic: .*\n|"Started kubelet"`)

// startKubelet starts one that was stopped, and returns why it exited if it did.
func (n testNode) startKubelet(t *testing.T) error {
	t.Helper()
	log := filepath.Join(n.Dir, "logs", n.name+".kubelet.log")
	must(t, os.Truncate(log, 0))
	n.shell(t, "kill -USR2 1")
	var verdict string
	eventually(t, func() error {
		text, err := os.ReadFile(log)
		if verdict = string(kubeletVerdict.Find(text)); verdict == "" {
			return errors.Join(err, fmt.Errorf("kubelet has neither started nor failed:\n%s", text))
		}
		return nil
	})
	if verdict == `"Started kubelet"` {
		return nil
	}
	return errors.New("kubelet exited: " + verdict)
}
