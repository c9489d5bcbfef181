package host

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/prometheus/procfs"

	"bulkhead.dev/bulkhead/internal/userns"
)

// ProbeFromPod tries the ID-mapped mounts that Probe does, from a container that has CAP_SYS_ADMIN, CAP_SETUID and
// CAP_SETGID. It asks no program where to try: the container's emptyDir is in kubelet's directory, and its own root is
// one of the runtime's snapshots, which it finds beneath r.
func (r *Root) ProbeFromPod(emptyDir string) userns.Probes {
	probes := userns.Probes{Tmpfs: probeMount(""), KubeletDir: probeMount(emptyDir)}
	probes.KubeletDir.Path = "kubelet's directory for pods"
	snapshots, mounted, err := r.snapshots()
	if err != nil {
		probes.Snapshots = &userns.MountProbe{Err: fmt.Errorf("the runtime's snapshots: %w", err)}
		return probes
	}
	probes.Snapshots = probeMount(mounted)
	probes.Snapshots.Path = snapshots
	return probes
}

// snapshots returns their directory, as the node and as this container know it.
func (r *Root) snapshots() (onNode, mounted string, err error) {
	mounts, err := procfs.GetMounts()
	if err != nil {
		return "", "", err
	}
	for _, mount := range mounts {
		if upper := mount.SuperOptions["upperdir"]; mount.MountPoint == "/" && upper != "" {
			onNode = filepath.Dir(filepath.Dir(upper)) // from ID/fs, or CRI-O's ID/diff
		}
	}
	if onNode == "" {
		return "", "", errors.New("they are not on overlayfs")
	}
	resolved, err := r.resolve(onNode)
	if err == nil {
		_, err = r.root.Stat(resolved)
	}
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", onNode, errNotMounted)
	}
	return onNode, filepath.Join(r.dir, resolved), nil
}
