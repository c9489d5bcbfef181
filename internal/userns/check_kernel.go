package userns

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/kballard/go-shellquote"
	"k8s.io/apimachinery/pkg/util/version"
)

// firstKernel has ID-mapped mounts of tmpfs, which holds every service account token.
var firstKernel = version.MajorMinor(6, 3)

const upgradeKernel = "boot Linux 6.3 or later"

var errNoKernel = errors.New("no running kernel is visible from here")

// checkKernel goes by the version only where the probe has no answer, since distributions backport.
func checkKernel(n *Node) []Item {
	release, probe := n.Kernel.Release, n.Probes.Tmpfs
	parsed, err := version.ParseGeneric(release)
	switch {
	case n.Kernel.WithoutUserNamespaces:
		return one(failf("boot a kernel built with CONFIG_USER_NS=y", "Linux %s has no user namespaces", release))
	case probe != nil && probe.Err == nil:
		return one(passf("Linux %s makes user namespaces and ID-mapped mounts", release))
	case probe != nil && probe.Refused:
		return one(failf(upgradeKernel, "Linux %s can't make an ID-mapped mount of a tmpfs", release))
	case release == "":
		return one(unknown(errNoKernel))
	case err != nil:
		return one(unknown(err))
	case parsed.AtLeast(firstKernel):
		return one(passf("Linux %s, going by its version alone", release))
	case strings.Contains(release, ".el9"):
		return one(warnf("sudo bulkhead node check", "Linux %s is older than 6.3, but its distribution backports; only a probe can tell", release))
	}
	return one(failf(upgradeKernel, "Linux %s is older than 6.3, and no probe showed a backport", release))
}

func checkUserNamespaceLimit(n *Node) []Item {
	now, atBoot := n.Kernel.LimitNow, n.Kernel.LimitAtBoot
	limit := cmp.Or(now, atBoot)
	if limit == nil {
		return one(unknown(fmt.Errorf("%s: %w, and no file sets it", maxUserNamespaces, errNoKernel)))
	}
	// The setting must come after the one that it overrides.
	file := "/etc/sysctl.d/99-user-namespaces.conf"
	if atBoot != nil && strings.HasPrefix(atBoot.Source, "/etc/") {
		file = atBoot.Source
	}
	fix := fmt.Sprintf(`printf '\n%s = 65536\n' >> %s && sysctl --system`, maxUserNamespaces, shellquote.Join(file))
	found := fmt.Sprintf("%s is %d", maxUserNamespaces, limit.Value)
	if now == nil {
		found += " (" + limit.Source + ")"
	}
	switch {
	case limit.Value <= 0:
		return one(failf(fix, `%s, so such pods fail with "no space left on device"`, found))
	case limit.Value < n.Kubelet.MaxPods.Value:
		return one(warnf(fix, "%s, fewer than the %d pods that the node takes", found, n.Kubelet.MaxPods.Value))
	case atBoot != nil && atBoot.Value <= 0:
		return one(warnf(fix, "%s, but %s sets it to 0 at the next boot", found, atBoot.Source))
	}
	return one(passf("%s", found))
}

const moveDirectory = "put it on ext4, XFS or Btrfs, under Linux 6.3 or later"

func checkKubeletDirMount(n *Node) []Item { return one(judgeMount(n.Probes.KubeletDir, moveDirectory)) }

func checkTmpfsMount(n *Node) []Item { return one(judgeMount(n.Probes.Tmpfs, upgradeKernel)) }

func checkSnapshotsMount(n *Node) []Item {
	items := one(judgeMount(n.Probes.Snapshots, moveDirectory))
	if runtime := n.Probes.Runtime; runtime != nil && runtime.Snapshotter != "" && !strings.HasPrefix(runtime.Snapshotter, "overlay") {
		items = append(items, warnf("use overlayfs, or try a pod with hostUsers: false",
			"the snapshotter %s may copy and chown each image for each pod, or fail", runtime.Snapshotter))
	}
	return items
}

func judgeMount(probe *MountProbe, fix string) Item {
	if probe == nil {
		return unknown(errNotProbed)
	}
	what := "a new " + probe.Filesystem
	if probe.Path != "" {
		what = fmt.Sprintf("%s (%s)", probe.Path, cmp.Or(probe.Filesystem, "unknown filesystem"))
	}
	switch {
	case probe.Refused:
		return failf(fix, "the kernel refuses an ID-mapped mount of %s: %v", what, probe.Err)
	case probe.Err != nil:
		return unknown(probe.Err)
	}
	return passf("made an ID-mapped mount of %s", what)
}
