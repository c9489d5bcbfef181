// Package isolation judges, from what the kernel says of their processes, whether pods are apart from the host and from
// each other, and sums that up for a cluster.
package isolation

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Scan is what a node's /proc showed.
type Scan struct {
	// Processes are those of each pod's containers, by the UID in the name of its cgroup.
	Processes map[types.UID][]Process
	// Blind says why no map in the scan can be believed, if none can.
	Blind string
}

// Process is a process in a pod.
type Process struct {
	PID int
	// Name is chosen by the process, so it can make a verdict unknown, but never good.
	Name       string
	UIDs, GIDs Map
	// Err says why the maps could not be read.
	Err error
}

func (p Process) mapped() bool { return len(p.UIDs) > 0 && len(p.GIDs) > 0 }

// starting reports whether this may be runc, which joins a pod's cgroup before its user namespace.
func (p Process) starting() bool { return strings.HasPrefix(p.Name, "runc:[") }

// sandboxPrograms run containers on a kernel of their own, whose users the node's /proc does not show.
var sandboxPrograms = []string{"runsc", "gvisor", "qemu", "cloud-hyperviso", "firecracker", "virtiofsd", "containerd-shim"}

func (p Process) sandbox() bool {
	return slices.ContainsFunc(sandboxPrograms, func(program string) bool { return strings.HasPrefix(p.Name, program) })
}

// Since leaves out the processes that an earlier scan lacks. A runtime on its way into a pod is in only one of two.
func (s Scan) Since(earlier Scan) Scan {
	lasting := Scan{Processes: map[types.UID][]Process{}, Blind: s.Blind}
	for pod, processes := range s.Processes {
		seen := map[int]bool{}
		for _, process := range earlier.Processes[pod] {
			seen[process.PID] = true
		}
		for _, process := range processes {
			if seen[process.PID] {
				lasting.Processes[pod] = append(lasting.Processes[pod], process)
			}
		}
	}
	return lasting
}
