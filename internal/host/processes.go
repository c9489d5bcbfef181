package host

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"bulkhead.dev/bulkhead/internal/bootstrap/machine"
)

// processes leaves out those in containers: a tenant's pod may run a kube-apiserver of its own, and the node's are
// known by their static pods.
func (r *Root) processes(programs []string) ([]machine.Process, error) {
	dir, err := r.resolve("/proc")
	if err != nil {
		return nil, err
	}
	proc, err := procfs.NewFS(filepath.Join(r.dir, dir))
	if machine.Absent(err) {
		return nil, nil // an image
	}
	if err != nil {
		return nil, err
	}
	all, err := proc.AllProcs()
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b procfs.Proc) int { return a.PID - b.PID })
	var processes []machine.Process
	for _, p := range all {
		// Both fail for a process that has just exited.
		command, err := p.CmdLine()
		if err != nil || len(command) == 0 || !slices.Contains(programs, path.Base(command[0])) {
			continue
		}
		status, _ := p.NewStatus()
		if len(status.NSpids) <= 1 {
			// Someone who runs a setuid program is not root.
			processes = append(processes, describe(p, command, uint32(cmp.Or(status.UIDs[1], status.UIDs[0]))))
		}
	}
	return processes, nil
}

func describe(p procfs.Proc, command []string, uid uint32) machine.Process {
	process := machine.Process{PID: p.PID, Command: command, UID: uid}
	var err error
	if process.Env, err = p.Environ(); err != nil {
		process.EnvErr = fmt.Errorf("the environment of process %d can't be read: %w", p.PID, err)
	}
	executable, _ := p.Executable() // only root may know
	process.Executable = strings.TrimSuffix(executable, " (deleted)")
	process.Dir, _ = p.Cwd() // only a relative path needs it
	if stat, err := p.Stat(); err == nil {
		if seconds, err := stat.StartTime(); err == nil {
			process.Started = time.Unix(int64(seconds), 0)
		}
	}
	return process
}
