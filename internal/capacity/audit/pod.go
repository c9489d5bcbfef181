package audit

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/resource"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

const (
	// ResourcePodENI is what AWS has a pod with security groups request.
	ResourcePodENI = "vpc.amazonaws.com/pod-eni"
	// SandboxFailed is the reason of kubelet's event for a pod that gets no network.
	SandboxFailed = "FailedCreatePodSandBox"
)

// Pod is what matters of a pod here.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	// DaemonSet names the pod's controller, if that is one.
	DaemonSet                   string
	Static, HostNetwork, PodENI bool
	// Requested is its request for ResourcePodIP.
	Requested int
	// Waiting is set while it has not started and has no address. Since is then when kubelet took it.
	Waiting bool
	Since   time.Time
}

// PodOf takes what matters of a pod.
func PodOf(pod *corev1.Pod) Pod {
	requests := resource.PodRequests(pod, resource.PodResourcesOptions{})
	podIPs, podENIs := requests[v1alpha1.ResourcePodIP], requests[ResourcePodENI]
	p := Pod{
		Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, HostNetwork: pod.Spec.HostNetwork, PodENI: !podENIs.IsZero(),
		Requested: int(podIPs.Value()), Waiting: pod.Status.Phase == corev1.PodPending && pod.Status.PodIP == "",
	}
	_, p.Static = pod.Annotations[corev1.MirrorPodAnnotationKey]
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "DaemonSet" {
		p.DaemonSet = owner.Name
	} else if owner != nil && owner.Kind == "Node" {
		p.Static = true
	}
	if p.Waiting && pod.Status.StartTime != nil {
		p.Since = pod.Status.StartTime.Time
	}
	return p
}

// NeedsAddress reports whether the pod takes one of its node's pod IPs.
func (p Pod) NeedsAddress() bool { return !p.HostNetwork && !p.PodENI }

// uncounted reports whether it takes one that the scheduler does not know of.
func (p Pod) uncounted() bool { return p.NeedsAddress() && p.Requested == 0 }

// Add keeps a pod if it is on a node and has not finished.
func (c *Cluster) Add(pod *corev1.Pod) {
	if pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return
	}
	if c.Pods == nil {
		c.Pods = map[string][]Pod{}
	}
	c.Pods[pod.Spec.NodeName] = append(c.Pods[pod.Spec.NodeName], PodOf(pod))
}

// StuckPod is a pod that cannot start for want of an address.
type StuckPod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Cause is in the plugin's words.
	Cause string    `json:"cause"`
	Since time.Time `json:"since,omitzero"`
}

// noAddress matches what the plugins say when they have none left.
var noAddress = regexp.MustCompile("(?i)" + strings.Join([]string{
	"no IP addresses available in range set",                                          // host-local
	"failed to assign an IP address to container", "no available IP/Prefix addresses", // aws-vpc
	"InsufficientCidrBlocks", "InsufficientFreeAddressesInSubnet", // EC2
	"range is full", "no more IPs available", "no IPs currently available", "all CIDR ranges are exhausted", // Cilium
	"no available address(es| pools)", "not enough IPs available", // Azure
	`assigned 0 out of \d+ requested IPv[46] addresses`, // Calico
	"could not allocate IP in range",                    // whereabouts, under Multus
}, "|"))

// Cause returns the words in an event's message that tell of a want of addresses, or "".
func Cause(message string) string { return noAddress.FindString(message) }

// failures has the cause for each pod that has failed to get an address.
type failures map[podIdentity]string

// podIdentity has the UID, since a StatefulSet's next pod has the same name.
type podIdentity struct {
	namespace, name string
	uid             types.UID
}

func newFailures(events []corev1.Event) failures {
	all := failures{}
	for i := range events {
		event := &events[i]
		pod := podIdentity{event.InvolvedObject.Namespace, event.InvolvedObject.Name, event.InvolvedObject.UID}
		// Of several causes the greatest is kept, so that the order of events does not matter.
		if cause := Cause(event.Message); event.Reason == SandboxFailed && cause > all[pod] {
			all[pod] = cause
		}
	}
	return all
}

func (f failures) stuck(pods []Pod) []StuckPod {
	var stuck []StuckPod
	for _, pod := range pods {
		if cause := f[podIdentity{pod.Namespace, pod.Name, pod.UID}]; cause != "" && pod.Waiting && !pod.HostNetwork {
			stuck = append(stuck, StuckPod{pod.Namespace, pod.Name, cause, pod.Since})
		}
	}
	slices.SortFunc(stuck, func(a, b StuckPod) int { return strings.Compare(a.Namespace+"/"+a.Name, b.Namespace+"/"+b.Name) })
	return stuck
}
