package cluster

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"bulkhead.dev/bulkhead/hack/cluster/internal/cgroup"
	"bulkhead.dev/bulkhead/hack/cluster/internal/process"
	"bulkhead.dev/bulkhead/hack/cluster/internal/state"
	"bulkhead.dev/bulkhead/hack/cluster/internal/supervisor"
)

// Down removes all that is left of the cluster in dir.
func Down(ctx context.Context, dir state.Dir, progress io.Writer) error {
	if err := dir.CheckOurs(); err != nil {
		return err
	}
	lock, err := process.LockDir(ctx, string(dir), progress)
	if errors.Is(err, fs.ErrNotExist) {
		return halt(ctx, dir) // cgroups outlast a directory that was deleted by hand
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := halt(ctx, dir); err != nil {
		return err
	}
	return dir.Remove()
}

// halt removes everything but the directory. Mounts and links go with their namespaces.
func halt(ctx context.Context, dir state.Dir) error {
	if err := supervisor.Shutdown(dir); err != nil {
		return err
	}
	return cgroup.RemoveCluster(ctx, dir.Cgroup())
}
