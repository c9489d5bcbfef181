package host

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/types"

	"bulkhead.dev/bulkhead/internal/isolation"
)

// maxProcFileBytes holds a path of the greatest length in each hierarchy of cgroup v1.
const maxProcFileBytes = 128 << 10

// PodProcesses reads the ID maps of every process that is in a pod. It needs no privilege. Self is the pod that the
// caller runs in, if any: a cgroup namespace hides that from it.
func (r *Root) PodProcesses(self types.UID) (isolation.Scan, error) {
	scan := isolation.Scan{Processes: map[types.UID][]isolation.Process{}}
	dir, err := r.resolve("/proc")
	if err != nil {
		return scan, err
	}
	proc, err := r.root.OpenRoot(dir)
	if err != nil {
		return scan, err
	}
	defer proc.Close()
	pids, err := listPIDs(proc)
	if err != nil {
		return scan, err
	}
	if len(pids) == 0 {
		return scan, fmt.Errorf("its proc directory has no process: %w", fs.ErrNotExist)
	}

	reader := &procReader{maps: map[string]isolation.Map{}}
	first, _ := reader.text(proc, "1/cgroup") // if it is hidden, so are the pods
	cgroups := isolation.NewCgroups(first)
	if uids, err := reader.idMap(proc, "1/uid_map"); err == nil && !uids.IsHost() {
		scan.Blind = "the node, or this program, is itself in a user namespace, from where the host's IDs cannot be seen"
	}
	for _, pid := range pids {
		// Reads through one descriptor are all of one process, even if its ID is used again.
		process, err := proc.OpenRoot(strconv.Itoa(pid))
		if err != nil {
			continue // it has exited or is hidden; a pod that is left without processes is unknown
		}
		text, _ := reader.text(process, "cgroup") // likewise
		pod := cgroups.PodOf(text)
		if self != "" && pid == os.Getpid() {
			pod = self
		}
		if pod != "" {
			if found, exists := reader.process(process, pid); exists {
				scan.Processes[pod] = append(scan.Processes[pod], found)
			}
		}
		_ = process.Close() // nothing was written
	}
	return scan, nil
}

func listPIDs(proc *os.Root) ([]int, error) {
	dir, err := proc.Open(".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	var pids []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids, err
}

// procReader reads thousands of small files into one buffer, and keeps one copy of each map.
type procReader struct {
	buffer bytes.Buffer
	maps   map[string]isolation.Map
}

func (r *procReader) process(dir *os.Root, pid int) (p isolation.Process, exists bool) {
	uids, uidErr := r.idMap(dir, "uid_map")
	gids, gidErr := r.idMap(dir, "gid_map")
	name, _ := r.text(dir, "comm") // only ever a hint
	p = isolation.Process{PID: pid, Name: strings.TrimSpace(name)}
	if uidErr == nil && gidErr == nil {
		p.UIDs, p.GIDs = uids, gids
		return p, true
	}
	if _, err := r.text(dir, "cgroup"); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
		return p, false
	}
	if uidErr == nil {
		uidErr = gidErr
	}
	p.Err = fmt.Errorf("process %d: %w", pid, uidErr)
	return p, true
}

func (r *procReader) idMap(dir *os.Root, name string) (isolation.Map, error) {
	text, err := r.text(dir, name)
	if err != nil {
		return nil, err
	}
	if _, seen := r.maps[text]; !seen {
		parsed, err := isolation.ParseMap(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		r.maps[text] = parsed
	}
	return r.maps[text], nil
}

func (r *procReader) text(dir *os.Root, name string) (string, error) {
	// In a copy of /proc it could be a FIFO, and opening that would hang.
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	r.buffer.Reset()
	if _, err := r.buffer.ReadFrom(io.LimitReader(file, maxProcFileBytes+1)); err != nil {
		return "", err
	}
	if r.buffer.Len() > maxProcFileBytes {
		return "", fmt.Errorf("%s is larger than %d KiB", name, maxProcFileBytes>>10)
	}
	return r.buffer.String(), nil
}
