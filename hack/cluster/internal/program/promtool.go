package program

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"bulkhead.dev/bulkhead/hack/cluster/internal/process"
)

// Promtool checks the alert rules.
const Promtool = "promtool"

// unpackPromtool takes it out of Debian's package. Installing that would start a server.
const unpackPromtool = `apt-get download prometheus || { apt-get update; apt-get download prometheus; }
dpkg-deb --extract prometheus_*.deb . && mv usr/bin/promtool "$1"`

func (c *Cache) ensurePromtool(ctx context.Context) (string, error) {
	if path, err := exec.LookPath(Promtool); err == nil {
		return path, nil
	}
	path := filepath.Join(c.Dir, Promtool)
	if exists(path) {
		return path, nil
	}
	lock, err := process.LockDir(ctx, c.Dir, c.progress)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	unpack := exec.CommandContext(ctx, "sh", "-c", unpackPromtool, "sh", path)
	if unpack.Dir, err = os.MkdirTemp(c.Dir, "unpack"); err != nil {
		return "", err
	}
	defer os.RemoveAll(unpack.Dir)
	if output, err := unpack.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%sput Prometheus's promtool on the PATH", err, output)
	}
	return path, nil
}
