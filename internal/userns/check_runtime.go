package userns

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// firstRuntimes are the first versions with user namespaces for pods, by Kubernetes' documentation.
var firstRuntimes = map[string]*version.Version{
	Containerd: version.MajorMinor(2, 0),
	CRIO:       version.MajorMinor(1, 25),
	"runc":     version.MajorMinor(1, 2),
	"crun":     version.MajorMinor(1, 9),
}

// An earlier CRI-O has the feature, but may not say so over CRI, which kubelet demands.
var firstSureCRIO = version.MajorMinor(1, 30)

func checkRuntime(n *Node) []Item {
	runtime := n.Probes.Runtime
	switch {
	case strings.Contains(n.Kubelet.RuntimeEndpoint, "cri-dockerd"):
		return one(failf("move the node to containerd 2.0 or CRI-O", "Docker Engine has no user namespaces for pods"))
	case runtime == nil:
		return one(unknown(errNotProbed))
	case runtime.Version == nil:
		return one(unknown(runtime.Err))
	}
	name, found, first := runtime.Name, runtime.Version, firstRuntimes[runtime.Name]
	switch {
	case found.LessThan(first):
		return one(failf(upgrade(name), "%s %s has no user namespaces for pods", name, found))
	case name == CRIO && found.LessThan(firstSureCRIO):
		return one(warnf("upgrade CRI-O to kubelet's minor version", "%s %s may not offer user namespaces to kubelet", name, found))
	}
	return one(passf("%s %s", name, found))
}

// checkOCIRuntime goes by the version only where the program does not describe itself.
func checkOCIRuntime(n *Node) []Item {
	oci := n.Probes.OCIRuntime
	switch {
	case oci == nil:
		return one(unknown(errNotProbed))
	case oci.Err != nil:
		return one(unknown(oci.Err))
	}
	name, first := oci.Name, firstRuntimes[oci.Name]
	if oci.Version != nil {
		name += " " + oci.Version.String()
	}
	switch features := oci.Features; {
	case features != nil && features.UserNamespaces && features.IDMappedMounts:
		return one(passf("%s offers user namespaces and ID-mapped mounts", name))
	case features != nil:
		return one(failf(upgrade(oci.Name), "%s does not offer both user namespaces and ID-mapped mounts", name))
	case first != nil && oci.Version != nil && oci.Version.LessThan(first):
		return one(failf(upgrade(oci.Name), "%s has no ID-mapped mounts", name))
	case first != nil && oci.Version != nil:
		return one(passf("%s, going by its version alone", name))
	}
	return one(unknown(fmt.Errorf("%s does not list its features", name)))
}

func upgrade(program string) string {
	if first := firstRuntimes[program]; first != nil {
		return fmt.Sprintf("upgrade %s to %s or later, and restart the container runtime", program, first)
	}
	return "make runc 1.2 or crun 1.9, or later, the default handler"
}
