package supervisor

import (
	"errors"
	"fmt"
	"net/rpc"
	"time"

	"golang.org/x/sys/unix"

	"bulkhead.dev/bulkhead/hack/cluster/internal/process"
	"bulkhead.dev/bulkhead/hack/cluster/internal/state"
)

// Running reports whether the cluster in dir has a live supervisor.
func Running(dir state.Dir) bool {
	return process.Claimed(dir.Lock(state.Supervisor))
}

// Start starts a process, stopping first any that runs under the same name.
func Start(dir state.Dir, order StartOrder) error {
	return call(dir, "Start", order, nil)
}

// Stop stops a process and waits for it to exit.
func Stop(dir state.Dir, order StopOrder) error {
	return call(dir, "Stop", order, nil)
}

// List says of each process that was ever started whether it is running.
func List(dir state.Dir) (map[string]bool, error) {
	var running map[string]bool
	err := call(dir, "List", struct{}{}, &running)
	return running, err
}

func call(dir state.Dir, method string, order, reply any) error {
	if !Running(dir) {
		return fmt.Errorf("no cluster is running in %s; start one with `cluster up`", dir)
	}
	client, err := atSocket(dir, rpc.Dial)
	if err != nil {
		return fmt.Errorf("reach the supervisor of %s: %w", dir, err)
	}
	defer client.Close()
	return client.Call("Processes."+method, order, reply)
}

// Shutdown ends the supervisor, if there is one, and with it every process of the cluster.
func Shutdown(dir state.Dir) error {
	handle, err := process.Claimant(dir.Lock(state.Supervisor))
	if errors.Is(err, process.ErrUnclaimed) {
		return nil
	}
	if err != nil {
		return err
	}
	defer handle.Close()
	if handle.End(unix.SIGTERM, 10*time.Second) == nil {
		return nil
	}
	if err := handle.End(unix.SIGKILL, time.Minute); err != nil {
		return fmt.Errorf("end the supervisor of %s: %w", dir, err)
	}
	return nil
}
