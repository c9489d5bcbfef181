// Package cgroup gives each node a cgroup tree of its own, and removes them all again.
package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// Root is where cgroups are mounted, on the machine and in a node.
const Root = "/sys/fs/cgroup"

// A Hierarchy is one mounted cgroup tree: the only one on v2, one of several on v1.
type Hierarchy struct {
	mountpoint string
	// controllers are a v1 hierarchy's mount options. They are empty on v2.
	controllers string
	// parent is the directory in which the cluster's cgroup goes.
	parent string
}

// Hierarchies returns the machine's cgroup trees.
func Hierarchies() ([]Hierarchy, error) {
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2"))
	if err != nil {
		return nil, err
	}
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	return hierarchies(mounts, string(membership)), nil
}

// hierarchies matches mounts with the lines of /proc/self/cgroup.
func hierarchies(mounts []*mountinfo.Info, membership string) []Hierarchy {
	if slices.ContainsFunc(mounts, func(m *mountinfo.Info) bool { return m.Mountpoint == Root && m.FSType == "cgroup2" }) {
		// On v2 a cgroup with processes, such as ours, can't hand controllers down.
		return []Hierarchy{{mountpoint: Root, parent: Root}}
	}
	var found []Hierarchy
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] == "" {
			continue
		}
		first, _, _ := strings.Cut(fields[1], ",")
		for _, m := range mounts {
			if filepath.Dir(m.Mountpoint) != Root || !slices.Contains(strings.Split(m.VFSOptions, ","), first) {
				continue
			}
			// Beneath our own cgroup, whatever limits us also limits the cluster.
			own := strings.TrimPrefix(fields[2], m.Root)
			found = append(found, Hierarchy{m.Mountpoint, fields[1], filepath.Join(m.Mountpoint, own)})
			break
		}
	}
	return found
}

func (h Hierarchy) unified() bool { return h.controllers == "" }

// needed are the controllers without which kubelet or runc gives up.
var needed = []string{"cpu", "cpuset", "memory", "pids"}

// CheckUsable says what keeps nodes from having cgroups, if anything does.
func CheckUsable() error {
	all, err := Hierarchies()
	if err != nil {
		return err
	}
	var available []string
	for _, h := range all {
		if err := unix.Access(h.parent, unix.W_OK); err != nil {
			return fmt.Errorf("can't create cgroups in %s: %w", h.parent, err)
		}
		available = append(available, strings.Split(h.controllers, ",")...)
		if h.unified() {
			// Only the true root, which has no type, may both hold processes and hand controllers down.
			kind, _ := read(h.parent, "cgroup.type")
			if processes, _ := read(h.parent, "cgroup.procs"); kind != "" && processes != "" {
				return errors.New("this container's cgroup holds processes, so it can't hand controllers down to nodes")
			}
			controllers, _ := read(h.parent, "cgroup.controllers")
			available = strings.Fields(controllers)
		}
	}
	for _, controller := range needed {
		if !slices.Contains(available, controller) {
			return fmt.Errorf("the %s cgroup controller is not available in %s", controller, Root)
		}
	}
	return nil
}

func read(dir, file string) (string, error) {
	content, err := os.ReadFile(filepath.Join(dir, file))
	return strings.TrimSpace(string(content)), err
}

func write(dir, file, content string) error {
	return os.WriteFile(filepath.Join(dir, file), []byte(content), 0)
}
