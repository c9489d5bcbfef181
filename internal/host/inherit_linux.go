package host

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// inheritedAttributes say who may read a file, besides its owner and mode.
var inheritedAttributes = []string{"security.selinux", "system.posix_acl_access"}

// inherit gives a new file the owner, mode and label of the one that it stands in for.
func (r *Root) inherit(file *os.File, original string, info fs.FileInfo) error {
	stat := info.Sys().(*syscall.Stat_t)
	if err := file.Chown(int(stat.Uid), int(stat.Gid)); err != nil {
		return err
	}
	source, err := r.root.Open(original)
	if err != nil {
		return err
	}
	defer source.Close()
	value := make([]byte, 4096)
	for _, attribute := range inheritedAttributes {
		if size, err := unix.Fgetxattr(int(source.Fd()), attribute, value); err == nil { // most files have neither
			if err := unix.Fsetxattr(int(file.Fd()), attribute, value[:size], 0); err != nil {
				return os.NewSyscallError("set "+attribute, err)
			}
		}
	}
	return file.Chmod(info.Mode().Perm())
}
