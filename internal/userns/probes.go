package userns

import (
	"errors"

	"k8s.io/apimachinery/pkg/util/version"

	"bulkhead.dev/bulkhead/internal/userns/subid"
)

// The container runtimes that have user namespaces, by the names of their programs.
const (
	Containerd = "containerd"
	CRIO       = "crio"
)

var (
	errNotProbed  = errors.New("not probed: that takes root on the live node")
	errNoPrograms = errors.New("the node's programs are not visible from here")
)

// Probes are what only root on a live node can find out. Each is nil where it was not tried.
type Probes struct {
	KubeletDir, Tmpfs, Snapshots *MountProbe
	Runtime                      *Runtime
	OCIRuntime                   *OCIRuntime
	Getsubids                    *GetsubidsAnswer
	// RemoteUser reports that the name service knows a kubelet user that /etc/passwd lacks.
	RemoteUser bool
}

// MountProbe is how an attempt at an ID-mapped mount went.
type MountProbe struct {
	// Path is empty for a filesystem that was made for the purpose.
	Path, Filesystem string
	// Refused means that the kernel can't do it. Any other Err leaves that open.
	Refused bool
	Err     error
}

// Runtime is the container runtime that kubelet talks to.
type Runtime struct {
	Name    string
	Version *version.Version
	// Snapshotter is containerd's, or CRI-O's storage driver.
	Snapshotter string
	Err         error
}

// OCIRuntime is the program behind the container runtime's default handler.
type OCIRuntime struct {
	Name    string
	Version *version.Version
	// Features is nil unless the program describes itself.
	Features *OCIFeatures
	Err      error
}

// OCIFeatures are the two that containerd and CRI-O ask for before they offer user namespaces to kubelet.
type OCIFeatures struct{ UserNamespaces, IDMappedMounts bool }

// GetsubidsAnswer is what the node's own getsubids lists for the kubelet user.
type GetsubidsAnswer struct{ UIDs, GIDs []subid.Range }
