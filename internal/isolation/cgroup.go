package isolation

import (
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Cgroups tells from /proc/PID/cgroup which pod a process belongs to. It knows cgroup v1 and v2, and the names that
// kubelet gives under cgroupfs (pod<uid>) and under systemd (kubepods-burstable-pod<uid>.slice).
type Cgroups struct {
	// around are the pods that the node itself runs in, as a node of kind may.
	around []types.UID
}

// NewCgroups takes the cgroups of the node's first process.
func NewCgroups(first string) Cgroups {
	var c Cgroups
	for uid := range podsIn(first) {
		c.around = append(c.around, uid)
	}
	return c
}

// PodOf returns the pod of a process in a container or a sandbox, and nothing for any other. It takes the outermost
// pod, since a container that can make cgroups can name them after anyone.
func (c Cgroups) PodOf(cgroups string) types.UID {
	for uid, child := range podsIn(cgroups) {
		switch {
		case slices.Contains(c.around, uid):
		case child == "" || strings.HasPrefix(child, "crio-conmon-"):
			return "" // the runtime's own helpers, which have the host's users
		default:
			return uid
		}
	}
	return ""
}

// podsIn yields each pod that a path names, and what follows it in the path.
func podsIn(cgroups string) iter.Seq2[types.UID, string] {
	return func(yield func(types.UID, string) bool) {
		for line := range strings.Lines(cgroups) {
			// Colons also part the names that containerd makes if it uses cgroupfs while kubelet uses systemd.
			for rest := strings.TrimSpace(line); rest != ""; {
				name := rest
				if end := strings.IndexAny(rest, "/:"); end >= 0 {
					name, rest = rest[:end], rest[end+1:]
				} else {
					rest = ""
				}
				if uid := podNamed(name); uid != "" && !yield(uid, rest) {
					return
				}
			}
		}
	}
}

func podNamed(name string) types.UID {
	if unit, isSlice := strings.CutSuffix(name, ".slice"); isSlice {
		name = strings.ReplaceAll(unit[strings.LastIndexByte(unit, '-')+1:], "_", "-")
	}
	uid, isPod := strings.CutPrefix(name, "pod")
	// A static pod has a hash in place of a UUID.
	if !isPod || len(uid) != len("01234567-0123-0123-0123-0123456789ab") && !isHash(types.UID(uid)) || strings.Trim(uid, "0123456789abcdef-") != "" {
		return ""
	}
	return types.UID(strings.Clone(uid))
}

func isHash(uid types.UID) bool { return len(uid) == 32 }
