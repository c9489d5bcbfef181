//go:build cluster

// Package e2e tests Bulkhead on the local cluster. Run it with make test.
//
// Most tests share one cluster that has examples/cluster applied, and run in parallel as tenants of their own. A test
// that changes the whole cluster starts a private one.
package e2e

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"bulkhead.dev/bulkhead/hack/local"
	"bulkhead.dev/bulkhead/internal/scheme"
)

const (
	root = "../.."
	// patience only bounds how long a failing test takes.
	patience = 90 * time.Second
)

type cluster struct {
	*local.Cluster
	config *rest.Config
	admin  client.Client
}

var (
	started *cluster
	shared  = sync.OnceValues(func() (*cluster, error) {
		ctx := context.Background()
		var err error
		if started, err = start(ctx, ".cluster-e2e", cmp.Or(os.Getenv("BULKHEAD_NODES"), "auto")); err != nil {
			return nil, err
		}
		return started, errors.Join(
			started.Install(ctx),
			started.StartController(ctx),
			started.Run(ctx, "", "kubectl", "apply", "-f", "examples/cluster").Err,
			started.Run(ctx, "", "bulkhead", "profile", "use", "multitenant-1.0-0").Err,
		)
	})
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	code := m.Run()
	if started != nil {
		if code != 0 {
			fmt.Println(started.controllerErrors())
		}
		if err := started.Manage(context.Background(), "down").Err; err != nil {
			fmt.Println(err)
			code = 1
		}
	}
	os.Exit(code)
}

func start(ctx context.Context, dir, nodes string) (*cluster, error) {
	var output bytes.Buffer
	if err := local.Down(ctx, root, dir); err != nil { // what a crashed run left
		return nil, err
	}
	running, err := local.Up(ctx, root, dir, nodes, &output)
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, &output)
	}
	c := &cluster{Cluster: running}
	if c.config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig); err != nil {
		return nil, err
	}
	c.config.QPS, c.config.WarningHandler = -1, rest.NoWarnings{}
	c.admin, err = client.New(c.config, client.Options{Scheme: scheme.Scheme})
	return c, err
}

// sharedCluster returns the cluster that tests share, under multitenant-1.0-0. Real nodes run the agent.
func sharedCluster(t *testing.T) *cluster {
	t.Helper()
	c, err := shared()
	must(t, err)
	return c
}

// bareCluster starts a private cluster with stand-in nodes and without Bulkhead. It runs on this machine's loopback.
func bareCluster(t *testing.T) *cluster {
	t.Helper()
	c, err := start(t.Context(), ".cluster-"+t.Name(), "stand-in")
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.controllerErrors())
		}
		must(t, c.Manage(context.WithoutCancel(t.Context()), "down").Err)
	})
	return c
}

// privateCluster starts a private cluster with Bulkhead installed and no profile selected.
func privateCluster(t *testing.T) *cluster {
	t.Helper()
	c := bareCluster(t)
	c.bulkhead(t, "install")
	c.startController(t)
	return c
}

// startController does without the lease, so that a killed controller's successor need not wait for it.
func (c *cluster) startController(t *testing.T, flags ...string) {
	t.Helper()
	must(t, c.StartController(t.Context(), append(flags, "--leader-elect=false")...))
}

func (c *cluster) needRealNodes(t *testing.T) {
	t.Helper()
	if !c.RealNodes {
		t.Skip("NOT SHOWN: this needs real nodes: " + c.StandInReason)
	}
}

func (c *cluster) controllerErrors() string {
	data, _ := os.ReadFile(c.Dir + "/logs/controller.log")
	var lines []string
	for line := range strings.Lines(string(data)) {
		if !strings.Contains(line, `"level":"INFO"`) {
			lines = append(lines, line)
		}
	}
	return "The controller's last errors:\n" + strings.Join(lines[max(len(lines)-20, 0):], "")
}

// as returns a client that impersonates a user.
func (c *cluster) as(t *testing.T, user string, groups ...string) client.Client {
	t.Helper()
	config := rest.CopyConfig(c.config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	impersonating, err := client.New(config, client.Options{Scheme: scheme.Scheme, Mapper: c.admin.RESTMapper()})
	must(t, err)
	return impersonating
}

func (c *cluster) succeed(t *testing.T, stdin, program string, args ...string) string {
	t.Helper()
	result := c.Run(t.Context(), stdin, program, args...)
	must(t, result.Err)
	return strings.TrimSpace(result.Stdout)
}

func (c *cluster) bulkhead(t *testing.T, args ...string) string {
	t.Helper()
	return c.succeed(t, "", "bulkhead", args...)
}

func (c *cluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return c.succeed(t, "", "kubectl", args...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	var last error
	if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		t.Fatalf("gave up waiting: %v", last)
	}
}

// says returns an error unless a text has all of the parts.
func says(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("want %q in: %s", part, text)
		}
	}
	return nil
}

// refusal returns an error unless a request was refused with all of the parts.
func refusal(err error, parts ...string) error {
	if err == nil {
		return fmt.Errorf("admitted; want it refused with %q", parts)
	}
	return says(err.Error(), parts...)
}

// verdict is like refusal, but with no parts wants the request admitted.
func verdict(err error, parts ...string) error {
	if len(parts) == 0 {
		return err
	}
	return refusal(err, parts...)
}

func same[T any](got, want T) error {
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		return fmt.Errorf("-want +got:\n%s", diff)
	}
	return nil
}
