package host

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"bulkhead.dev/bulkhead/internal/bootstrap/machine"
)

var errNotMounted = errors.New("it is not mounted in the agent's pod")

// MountedMachine is Machine for a pod that shares the node's processes, but has only some of its directories, mounted
// beneath the root. A file elsewhere cannot be read, so that it is never taken for one that does not exist.
func (r *Root) MountedMachine(programs ...string) (machine.Machine, error) {
	mounts, err := procfs.GetMounts()
	if err != nil {
		return machine.Machine{}, err
	}
	own, err := Open("/")
	if err != nil {
		return machine.Machine{}, err
	}
	defer own.Close()
	processes, err := own.processes(programs)
	return machine.Machine{Files: r.mountedFiles(mounts), Processes: processes}, err
}

type mountedFiles struct {
	files
	// shown are the node's directories, and covered those among them that an emptyDir hides.
	shown, covered []string
}

func (r *Root) mountedFiles(mounts []*procfs.MountInfo) mountedFiles {
	// Units there last only until a reboot, and what they start is seen among the processes.
	f := mountedFiles{files: files{r}, shown: []string{"run/systemd"}}
	for _, mount := range mounts {
		dir, err := filepath.Rel(r.dir, mount.MountPoint)
		switch {
		case err != nil || !filepath.IsLocal(dir):
		case strings.Contains(mount.Root, "/kubernetes.io~empty-dir/"):
			f.covered = append(f.covered, dir)
		default:
			f.shown = append(f.shown, dir)
		}
	}
	return f
}

// through calls read on the files that have the name.
func through[T any](f mountedFiles, name string, read func(files, string) (T, error)) (none T, err error) {
	if beneath(name, "proc") {
		own, err := Open("/")
		if err != nil {
			return none, err
		}
		defer own.Close()
		return read(files{own}, name)
	}
	resolved, err := f.resolve(name)
	if err != nil {
		return none, err
	}
	if !beneath(resolved, f.shown...) || beneath(resolved, f.covered...) {
		return none, errNotMounted
	}
	return read(f.files, name)
}

func beneath(name string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return dir == "." || name == dir || strings.HasPrefix(name, dir+"/") })
}

func (f mountedFiles) Stat(name string) (fs.FileInfo, error) { return through(f, name, files.Stat) }
func (f mountedFiles) Open(name string) (fs.File, error)     { return through(f, name, files.Open) }
func (f mountedFiles) ReadFile(name string) ([]byte, error)  { return through(f, name, files.ReadFile) }
