package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The names are shadow's. Neither ends in .conf, so kubelet takes neither for a drop-in.
const (
	draftSuffix  = "+"
	backupSuffix = "-"
)

// replace gives a file new content, all at once and durably. With backUp, it first does the same to a copy of the old.
// Nil content removes the file.
func (r *Root) replace(name string, content []byte, backUp bool) error {
	resolved, err := r.resolve(name)
	if err != nil {
		return err
	}
	if content == nil {
		return r.root.Remove(resolved)
	}
	info, err := r.root.Stat(resolved)
	if errors.Is(err, fs.ErrNotExist) {
		if err := r.root.MkdirAll(filepath.Dir(resolved), 0o755); err != nil {
			return err
		}
		return r.install(resolved, content, func(file *os.File) error { return file.Chmod(newFileMode(name)) })
	}
	if err != nil {
		return err
	}
	inherit := func(file *os.File) error { return r.inherit(file, resolved, info) }
	if backUp {
		old, err := files{r}.ReadFile(name)
		if err == nil {
			err = r.install(resolved+backupSuffix, old, inherit)
		}
		if err != nil {
			return err
		}
	}
	return r.install(resolved, content, inherit)
}

// newFileMode lets everyone read the files of accounts and services, and only root those of kubelet.
func newFileMode(name string) fs.FileMode {
	if filepath.Dir(name) == "/etc" || strings.HasPrefix(name, "/etc/systemd/") {
		return 0o644
	}
	return 0o600
}

func (r *Root) install(name string, content []byte, furnish func(*os.File) error) error {
	draft := name + draftSuffix
	err := r.writeNew(draft, content, furnish)
	if err == nil {
		err = r.root.Rename(draft, name)
	}
	if err != nil {
		_ = r.root.Remove(draft) // the next run would
		return err
	}
	// Otherwise a power cut could keep a later step and lose this one.
	dir, err := r.root.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// writeNew never writes through what a crash, or anyone else, left under the name.
func (r *Root) writeNew(name string, content []byte, furnish func(*os.File) error) error {
	if err := r.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := r.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil && furnish != nil {
		err = furnish(file)
	}
	return errors.Join(err, file.Sync(), file.Close())
}
