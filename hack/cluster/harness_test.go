//go:build cluster

package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"bulkhead.dev/bulkhead/hack/cluster/internal/state"
)

// executable is this program, built afresh, where any user can run it.
var executable string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "cluster-test")
	if err != nil {
		log.Fatal(err)
	}
	executable = filepath.Join(dir, "cluster")
	build := exec.Command("go", "build", "-o", executable, ".")
	build.Stderr = os.Stderr
	if err := errors.Join(os.Chmod(dir, 0o755), build.Run()); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// A fixture drives one cluster through the command line, as a user would.
type fixture struct {
	t       *testing.T
	dir     state.Dir
	summary state.Summary
	// asUser, if set, changes who runs each command, and where.
	asUser func(*exec.Cmd)
}

func newFixture(t *testing.T, path string) *fixture {
	t.Helper()
	dir, err := state.NewDir(path)
	must(t, err)
	f := &fixture{t: t, dir: dir}
	t.Cleanup(func() {
		if output, err := f.try("down"); err != nil {
			t.Errorf("down: %v\n%s", err, output)
		}
	})
	return f
}

// in returns the same cluster, reporting to a subtest.
func (f fixture) in(t *testing.T) *fixture {
	f.t = t
	return &f
}

func (f *fixture) try(args ...string) (string, error) {
	cmd := exec.Command(executable, append([]string{"--dir", string(f.dir)}, args...)...)
	if f.asUser != nil {
		f.asUser(cmd)
	}
	output, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (f *fixture) run(args ...string) string {
	f.t.Helper()
	output, err := f.try(args...)
	if err != nil {
		f.t.Fatalf("cluster %v: %v\n%s", args, err, output)
	}
	return output
}

func (f *fixture) up() string {
	f.t.Helper()
	output := f.run("up")
	content, err := os.ReadFile(f.dir.Path("cluster.json"))
	must(f.t, err)
	must(f.t, json.Unmarshal(content, &f.summary))
	return output
}

func (f *fixture) tryKubectl(args ...string) (string, error) {
	flags := []string{"--kubeconfig", f.summary.Kubeconfig, "--cache-dir", f.t.TempDir()}
	output, err := exec.Command("../../bin/kubectl", append(flags, args...)...).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (f *fixture) kubectl(args ...string) string {
	f.t.Helper()
	output, err := f.tryKubectl(args...)
	if err != nil {
		f.t.Fatalf("kubectl %v: %v\n%s", args, err, output)
	}
	return output
}

// runPod creates a pod in a user namespace, and waits until it is as far along as the nodes allow.
func (f *fixture) runPod(name, pool string, args ...string) {
	f.t.Helper()
	overrides := `{"spec": {"hostUsers": false, "nodeSelector": {"pool": "` + pool + `"},
		"securityContext": {"seccompProfile": {"type": "RuntimeDefault"}}}}`
	f.kubectl(append([]string{"run", name, "--image", f.summary.Image, "--overrides", overrides, "--"}, args...)...)
	condition := "PodScheduled"
	if f.summary.RealNodes {
		condition = "Ready"
	}
	f.kubectl("wait", "pod", name, "--for=condition="+condition, "--timeout=2m")
}

// processes lists those whose command line has both the cluster's directory and the word.
func (f *fixture) processes(word string) []int {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	var pids []int
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		if line := string(content); strings.Contains(line, string(f.dir)) && strings.Contains(line, word) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func (f *fixture) crash() {
	f.t.Helper()
	supervisors := f.processes("\x00supervise\x00")
	if len(supervisors) != 1 {
		f.t.Fatalf("found the supervisors %v, want one", supervisors)
	}
	must(f.t, syscall.Kill(supervisors[0], syscall.SIGKILL))
	eventually(f.t, "every process dies with the supervisor", func() bool { return len(f.processes("")) == 0 })
}

func (f *fixture) expectGone() {
	f.t.Helper()
	if pids := f.processes(""); len(pids) > 0 {
		f.t.Errorf("the processes %v remain", pids)
	}
	if _, err := os.Stat(string(f.dir)); err == nil {
		f.t.Errorf("%s remains", f.dir)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 2*time.Minute, true,
		func(context.Context) (bool, error) { return holds(), nil })
	if err != nil {
		t.Fatalf("never saw that %s", what)
	}
}

func expectText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q is missing from:\n%s", want, got)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
