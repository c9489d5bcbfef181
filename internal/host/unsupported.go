//go:build !linux

package host

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"bulkhead.dev/bulkhead/internal/userns"
)

var errNotLinux = errors.New("this works only on Linux")

func probeMount(dir string) *userns.MountProbe {
	return &userns.MountProbe{Path: dir, Err: errNotLinux}
}

func (r *Root) lockAccounts(context.Context) (func() error, error) { return nil, errNotLinux }

func (r *Root) inherit(*os.File, string, fs.FileInfo) error { return errNotLinux }
