package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"bulkhead.dev/bulkhead/hack/cluster/internal/node"
	"bulkhead.dev/bulkhead/hack/cluster/internal/program"
)

// Mode is the kind of nodes that was asked for. It is a pflag.Value.
type Mode string

// Auto means real nodes where the machine can run them, and stand-ins elsewhere.
const (
	Auto    Mode = "auto"
	Real    Mode = "real"
	StandIn Mode = "stand-in"
)

func (m Mode) String() string { return string(m) }

// Type shows the choices in --help.
func (Mode) Type() string { return "auto|real|stand-in" }

// Set parses a flag's value.
func (m *Mode) Set(value string) error {
	if !slices.Contains([]Mode{Auto, Real, StandIn}, Mode(value)) {
		return errors.New("choose auto, real or stand-in")
	}
	*m = Mode(value)
	return nil
}

// standInReason says why the nodes will be stand-ins, or "" if they will be real.
func (m Mode) standInReason(ctx context.Context) (string, error) {
	if m == StandIn {
		return "--nodes stand-in was given", nil
	}
	obstacle := node.CheckMachine(ctx)
	switch {
	case obstacle == nil:
		return "", nil
	case m == Real:
		return "", fmt.Errorf("%w; --nodes stand-in runs the control plane alone", obstacle)
	}
	return obstacle.Error(), nil
}

// Build builds whatever a cluster of that mode lacks.
func Build(ctx context.Context, mode Mode, progress io.Writer) error {
	reason, err := mode.standInReason(ctx)
	if err != nil {
		return err
	}
	cache, err := program.OpenCache(progress)
	if err != nil {
		return err
	}
	_, err = build(ctx, cache, reason == "")
	return err
}

func build(ctx context.Context, cache *program.Cache, realNodes bool) (program.Paths, error) {
	names := program.ForControlPlane
	if realNodes {
		names = slices.Concat(names, program.ForNodes)
	}
	paths, err := cache.Ensure(ctx, names...)
	if err != nil {
		return nil, err
	}
	return paths, cache.LinkKubectl(paths[program.Kubectl])
}
