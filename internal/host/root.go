// Package host reads and changes a node: this machine, or an image or a copy of one in a directory.
package host

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	securejoin "github.com/cyphar/filepath-securejoin"

	"bulkhead.dev/bulkhead/internal/bootstrap/machine"
)

// maxFileBytes is far more than any configuration file has.
const maxFileBytes = 8 << 20

// Root is a node's root directory. Symlinks in it resolve as they would on the node, so none leads out of it.
type Root struct {
	dir  string
	root *os.Root
}

// Open opens a node's root directory.
func Open(dir string) (*Root, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(absolute)
	if err != nil {
		return nil, err
	}
	return &Root{absolute, root}, nil
}

// Close releases the directory.
func (r *Root) Close() error { return r.root.Close() }

// Machine returns the node's files, and the processes in its proc directory that have one of the names.
func (r *Root) Machine(programs ...string) (machine.Machine, error) {
	processes, err := r.processes(programs)
	return machine.Machine{Files: files{r}, Processes: processes}, err
}

// resolve returns a path without symlinks. Should one appear afterwards, os.Root still keeps it from leading out.
func (r *Root) resolve(name string) (string, error) {
	resolved, err := securejoin.SecureJoin(r.dir, filepath.FromSlash(name))
	if err != nil {
		return "", err
	}
	return filepath.Rel(r.dir, resolved)
}

// Revoke takes permissions away from a file.
func (r *Root) Revoke(name string, permissions fs.FileMode) error {
	resolved, err := r.resolve(name)
	if err != nil {
		return err
	}
	info, err := r.root.Stat(resolved)
	if err != nil {
		return err
	}
	return r.root.Chmod(resolved, info.Mode()&^permissions)
}

// GiveToRoot makes root a file's user, its group, or both.
func (r *Root) GiveToRoot(name string, user, group bool) error {
	resolved, err := r.resolve(name)
	if err != nil {
		return err
	}
	id := map[bool]int{true: 0, false: -1}
	return r.root.Lchown(resolved, id[user], id[group])
}

// Create writes a new file that only its owner can read. It is complete or absent, and never replaces another: that
// fails with fs.ErrExist.
func (r *Root) Create(name string, content []byte) error {
	resolved, err := r.resolve(name)
	if err != nil {
		return err
	}
	if err := r.root.MkdirAll(filepath.Dir(resolved), 0o755); err != nil {
		return err
	}
	partial := fmt.Sprintf("%s.%d", resolved, os.Getpid())
	file, err := r.root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = r.root.Link(partial, resolved)
	}
	return errors.Join(err, r.root.Remove(partial))
}

// files is a Root as an fs.FS.
type files struct{ *Root }

func (f files) Stat(name string) (fs.FileInfo, error) {
	resolved, err := f.resolve(name)
	if err != nil {
		return nil, err
	}
	info, err := f.root.Stat(resolved)
	if err != nil {
		return nil, err
	}
	return ownedInfo{info}, nil
}

func (f files) Lstat(name string) (fs.FileInfo, error) {
	dir, err := f.resolve(path.Dir(name))
	if err != nil {
		return nil, err
	}
	return f.root.Lstat(filepath.Join(dir, path.Base(name)))
}

func (f files) ReadLink(name string) (string, error) {
	dir, err := f.resolve(path.Dir(name))
	if err != nil {
		return "", err
	}
	return f.root.Readlink(filepath.Join(dir, path.Base(name)))
}

func (f files) Open(name string) (fs.File, error) {
	// Opening a FIFO would hang, and a device in an image is this machine's.
	info, err := f.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	resolved, err := f.resolve(name)
	if err != nil {
		return nil, err
	}
	return f.root.Open(resolved)
}

func (f files) ReadFile(name string) ([]byte, error) {
	file, err := f.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("larger than %d MiB", maxFileBytes>>20)
	}
	return content, err
}

type ownedInfo struct{ fs.FileInfo }

func (i ownedInfo) Sys() any { return owner(i.FileInfo) }
