package v1alpha1

import "k8s.io/apimachinery/pkg/types"

// ConditionIDsAsDeclared is true on a Pool once each of its nodes was measured to give pods spec.idsPerPod IDs.
const ConditionIDsAsDeclared = "IDsAsDeclared"

// UserNamespaceReport says whether a node can run pods in user namespaces, and whether its pods are in them.
type UserNamespaceReport struct {
	Measurement `json:",inline"`
	// Fitness says whether the node can start a pod in a user namespace.
	Fitness Outcome `json:"fitness"`
	// Findings are the items of bulkhead node check that did not pass.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Findings []NodeFinding `json:"findings,omitempty"`
	// IDsPerPod is how many IDs a pod gets: by the maps of running pods, or else by kubelet's settings. Absent is unknown.
	// +optional
	IDsPerPod int64 `json:"idsPerPod,omitempty"`
	// ExactIDs is present while kubelet goes through the ID proxy.
	// +optional
	ExactIDs *ExactIDsReport `json:"exactIDs,omitempty"`

	VerdictCounts `json:",inline"`
	// Pods are the node's pods, the worst verdict first.
	// +kubebuilder:validation:MaxItems=1024
	// +listType=atomic
	// +optional
	Pods []PodIsolation `json:"pods,omitempty"`
}

// ExactIDsReport is the state of a node's ID proxy.
type ExactIDsReport struct {
	// Room is how many IDs new pods can surely have: the largest free piece, up to the node's cap for one pod.
	Room int64 `json:"room"`
	// Pods are the UIDs of those that have IDs from it.
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:Type=string
	// +listType=atomic
	// +optional
	Pods []types.UID `json:"pods,omitempty"`
}

// MaxReportedPods is how many pods a NodeReport lists.
const MaxReportedPods = 1024

// NodeFinding is an item of bulkhead node check that did not pass.
type NodeFinding struct {
	// +kubebuilder:validation:MaxLength=63
	Check string `json:"check"`
	// +kubebuilder:validation:Enum=warn;fail;unknown
	Outcome string `json:"outcome"`
	// Detail says what was found.
	// +kubebuilder:validation:MaxLength=1024
	Detail string `json:"detail"`
	// Unfit is set if this keeps pods from starting in a user namespace.
	// +optional
	Unfit bool `json:"unfit,omitempty"`
}

// VerdictCounts says how many pods had each verdict.
type VerdictCounts struct {
	Isolated    int32 `json:"isolated"`
	Exempt      int32 `json:"exempt"`
	NotIsolated int32 `json:"notIsolated"`
	Unknown     int32 `json:"unknown"`
}

// PodIsolation is what the kernel says of one pod.
type PodIsolation struct {
	// Namespace and Name are absent for a pod that is known only by its cgroup.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Name string `json:"name,omitempty"`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	UID     types.UID        `json:"uid"`
	Verdict IsolationVerdict `json:"verdict"`
	// HostID is the host's UID for root in the pod, and IDs how many the pod has. A pod without a user namespace has neither.
	// +optional
	HostID int64 `json:"hostID,omitempty"`
	// +optional
	IDs int64 `json:"ids,omitempty"`
	// IDRange names the range that the pod has, and may share with others that name it.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	IDRange string `json:"idRange,omitempty"`
	// Detail says why the pod is not known to be isolated.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Detail string `json:"detail,omitempty"`
	// Stuck is the error with which the pod, or a container of it, fails to start in its user namespace.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Stuck string `json:"stuck,omitempty"`
}

// IsolationVerdict says whether a pod's users are apart from the host's and from other pods'.
//
// +kubebuilder:validation:Enum=isolated;exempt;notIsolated;unknown
type IsolationVerdict string

const (
	// VerdictIsolated is for a pod whose processes all have IDs that are neither the host's nor another pod's.
	VerdictIsolated IsolationVerdict = "isolated"
	// VerdictExempt is for a pod that has the host's users, and may.
	VerdictExempt IsolationVerdict = "exempt"
	// VerdictNotIsolated is for a pod that has the host's users and should not, or whose map is wrong.
	VerdictNotIsolated IsolationVerdict = "notIsolated"
	// VerdictUnknown is for a pod that could not be measured.
	VerdictUnknown IsolationVerdict = "unknown"
)
