// Package local runs Bulkhead on the local cluster, for the demo and the tests alike.
package local

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// Cluster is a running local cluster.
type Cluster struct {
	// Root is the checkout, and Dir the cluster's directory.
	Root, Dir string `json:"-"`

	Kubeconfig    string `json:"kubeconfig"`
	RealNodes     bool   `json:"realNodes"`
	StandInReason string `json:"standInReason"`
	Image         string `json:"image"`
}

// Up starts a cluster in a directory of the checkout, unless it runs already. Nodes is auto, real or stand-in.
func Up(ctx context.Context, root, dir, nodes string, progress io.Writer) (*Cluster, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Root: root, Dir: filepath.Join(root, dir)}
	up := c.command(ctx, "cluster", "up", "--dir", c.Dir, "--nodes", nodes)
	up.Stdout, up.Stderr = progress, progress
	if err := up.Run(); err != nil {
		return nil, fmt.Errorf("starting the local cluster: %w", err)
	}
	description, err := os.ReadFile(filepath.Join(c.Dir, "cluster.json"))
	if err != nil {
		return nil, err
	}
	return c, json.Unmarshal(description, c)
}

func (c *Cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = filepath.Join(c.Root, "bin", program)
	}
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = c.Root
	// The caches keep kubectl out of the user's ~/.kube.
	command.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+filepath.Join(c.Dir, "kube-cache"))
	return command
}

// Result is how a program ended.
type Result struct {
	Stdout, Stderr string
	// Code is the exit status, and Err is set unless that is 0.
	Code int
	Err  error
}

// Run runs a program of bin/, or one with an absolute path, against the cluster as its admin.
func (c *Cluster) Run(ctx context.Context, stdin, program string, args ...string) Result {
	var stdout, stderr bytes.Buffer
	command := c.command(ctx, program, args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := command.Run()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(args, " "), err, &stdout, &stderr)
	}
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode(), err}
}

// Manage runs a command of bin/cluster on this cluster.
func (c *Cluster) Manage(ctx context.Context, command string, args ...string) Result {
	return c.Run(ctx, "", "cluster", slices.Concat([]string{command, "--dir", c.Dir}, args)...)
}

// StartController starts or restarts the controller, as a process under its own service account.
func (c *Cluster) StartController(ctx context.Context, flags ...string) error {
	kubeconfig := filepath.Join(c.Dir, "controller.kubeconfig")
	if err := c.Manage(ctx, "kubeconfig", v1alpha1.SystemNamespace+"/"+v1alpha1.ControllerServiceAccount, kubeconfig).Err; err != nil {
		return err
	}
	command := []string{"controller", "--", filepath.Join(c.Root, "bin", "bulkhead"), "controller", "--kubeconfig", kubeconfig}
	return c.Manage(ctx, "start", append(command, flags...)...).Err
}

// Down removes the cluster in a directory of the checkout, if there is one.
func Down(ctx context.Context, root, dir string) error {
	root, err := filepath.Abs(root)
	if err != nil {
		return err
	}
	return (&Cluster{Root: root, Dir: filepath.Join(root, dir)}).Manage(ctx, "down").Err
}
