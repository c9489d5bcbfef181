package audit

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	quotautil "k8s.io/apiserver/pkg/quota/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity"
	"bulkhead.dev/bulkhead/internal/object/workload"
)

// SandboxFailed is the reason of kubelet's event for a pod that gets no network.
const SandboxFailed = "FailedCreatePodSandBox"

// requested is how many of its node's pod IPs the scheduler counts for a pod.
func requested(pod *workload.Placed) int { return int(pod.Requested(v1alpha1.ResourcePodIP)) }

// needsAddress reports whether a pod takes one of them.
func needsAddress(pod *workload.Placed) bool {
	return !pod.HostNetwork && pod.Requested(capacity.ResourcePodENI) == 0
}

// uncounted reports whether it takes one that the scheduler does not know of.
func uncounted(pod *workload.Placed) bool { return needsAddress(pod) && requested(pod) == 0 }

// Add keeps a pod if it is on a node and has not finished.
func (s *Snapshot) Add(pod *corev1.Pod) {
	if pod.Spec.NodeName == "" || workload.Finished(pod) {
		return
	}
	if s.Pods == nil {
		s.Pods = map[string][]*workload.Placed{}
	}
	placed := workload.PlacedOf(pod)
	placed.Requests = addressRequests(placed.Requests) // the others would take most of the memory
	s.Pods[placed.Node] = append(s.Pods[placed.Node], placed)
}

func addressRequests(all corev1.ResourceList) corev1.ResourceList {
	return quotautil.Mask(all, []corev1.ResourceName{v1alpha1.ResourcePodIP, capacity.ResourcePodENI})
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
var noAddress = sync.OnceValue(func() *regexp.Regexp {
	var patterns []string
	for _, sign := range capacity.Signs {
		patterns = append(patterns, sign.NoAddress...)
	}
	return regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))
})

// Cause returns the words in an event's message that tell of a want of addresses, or "".
func Cause(message string) string { return noAddress().FindString(message) }

// failures has the cause for each pod that has failed to get an address. A key has the UID, since a StatefulSet's next
// pod has the same name.
type failures map[corev1.ObjectReference]string

func newFailures(events []corev1.Event) failures {
	all := failures{}
	for i := range events {
		event := &events[i]
		pod := corev1.ObjectReference{Namespace: event.InvolvedObject.Namespace, Name: event.InvolvedObject.Name, UID: event.InvolvedObject.UID}
		// Of several causes the greatest is kept, so that the order of events does not matter.
		if cause := Cause(event.Message); event.Reason == SandboxFailed && cause > all[pod] {
			all[pod] = cause
		}
	}
	return all
}

func (f failures) stuck(pods []*workload.Placed) []StuckPod {
	var stuck []StuckPod
	for _, pod := range pods {
		if cause := f[corev1.ObjectReference{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}]; cause != "" && pod.Waiting && !pod.HostNetwork {
			stuck = append(stuck, StuckPod{pod.Namespace, pod.Name, cause, pod.Since})
		}
	}
	slices.SortFunc(stuck, func(a, b StuckPod) int { return strings.Compare(a.Namespace+"/"+a.Name, b.Namespace+"/"+b.Name) })
	return stuck
}
