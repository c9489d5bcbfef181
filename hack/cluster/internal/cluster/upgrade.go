package cluster

import (
	"context"
	"errors"
	"io"
	"maps"

	"bulkhead.dev/bulkhead/hack/cluster/internal/program"
	"bulkhead.dev/bulkhead/hack/cluster/internal/state"
	"bulkhead.dev/bulkhead/hack/cluster/internal/supervisor"
)

// Upgrade restarts the control plane at a version, with more flags for the API server. etcd and the nodes run on.
func Upgrade(ctx context.Context, dir state.Dir, version string, flags []string, progress io.Writer) error {
	spec, err := dir.LoadSpec()
	if err != nil {
		return err
	}
	cache, err := program.OpenCache(progress)
	if err != nil {
		return err
	}
	release, err := cache.Release(ctx, version, false)
	if err != nil {
		return err
	}
	maps.Copy(spec.Programs, release)
	spec.APIServerFlags = flags
	for _, name := range []string{program.Scheduler, program.ControllerManager, program.APIServer} {
		err = errors.Join(err, supervisor.Stop(dir, supervisor.StopOrder{Name: name}))
	}
	if err := errors.Join(err, spec.Save()); err != nil {
		return err
	}
	return startAll(ctx, spec)
}
