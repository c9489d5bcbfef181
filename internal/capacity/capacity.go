// Package capacity works out how many pods a node has addresses for, and the maxPods that goes with that.
//
// The two are kept apart. Pod IPs are a limit of the network, which host-network pods do not draw on. maxPods is
// kubelet's limit on all pods.
package capacity

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity/ec2"
)

// Setup describes one kind of node. Settings that its plugin lacks are ignored, and a limit of zero is none.
type Setup struct {
	CNI v1alpha1.CNI
	// Instance is needed by the plugins that attach interfaces.
	Instance *ec2.Type
	// ReservedENIs and MultusENIs give pods no addresses. MaxENIs is aws-node's MAX_ENI.
	ReservedENIs, MultusENIs, MaxENIs int
	PrefixDelegation                  bool

	// For aws-vpc. A nil version is a current one.
	CustomNetworking, PodENI, IPv6, Windows bool
	CNIVersion                              *version.Version

	// For Cilium.
	HealthEndpoint, IngressEndpoint, UsePrimaryAddress bool
	MaxAllocate                                        int

	// PodCIDRs are the node's blocks, for the plugins that have them.
	PodCIDRs  []Block
	AzureMode AzureMode
	// PodIPs, where someone has stated it, replaces the plugin's arithmetic.
	PodIPs int

	// HostNetworkPods counts those that are sure to be on the node. Too many overcommits it; too few only wastes slots.
	HostNetworkPods int
	// MaxPods is the setting that the node has or is meant to have.
	MaxPods     int
	PodsPerCore int
	// CPUs replaces the figure of Instance.
	CPUs int
	// Cap applies the policy of 110 pods, or 250 above 30 CPUs.
	Cap bool
	// IDRange is nil where the node has no kubelet account.
	IDRange   *IDRange
	IDsPerPod int64
}

// Result is the capacity of a set-up.
type Result struct {
	InstanceType string       `json:"instanceType"`
	CNI          v1alpha1.CNI `json:"cni"`
	// PodIPs is nil where addresses set no limit for a node, and MaxPods where nothing does.
	PodIPs          *int  `json:"podIPs"`
	MaxPods         *int  `json:"maxPods"`
	LimitedBy       Limit `json:"limitedBy"`
	HostNetworkPods int   `json:"hostNetworkPods"`
	// BranchInterfaces are for pods with security groups, which take a slot but none of PodIPs.
	BranchInterfaces int `json:"branchInterfaces,omitempty"`
	// PodCIDRMaskSize is the size of the block that GKE gives the node.
	PodCIDRMaskSize       int `json:"podCIDRMaskSize,omitempty"`
	KubeReservedMemoryMiB int `json:"kubeReservedMemoryMiB,omitempty"`
	// Overcommitted is set if the set-up's own MaxPods is more than its addresses or IDs allow.
	Overcommitted bool     `json:"overcommitted,omitempty"`
	Arithmetic    []string `json:"arithmetic"`
	Notes         []string `json:"notes,omitempty"`

	// OutOfMemory is set if the reservation leaves the instance no memory for pods.
	OutOfMemory bool `json:"-"`
}

func (r *Result) stepf(format string, args ...any) {
	r.Arithmetic = append(r.Arithmetic, fmt.Sprintf(format, args...))
}

func (r *Result) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// CNIs lists the plugins that Compute knows.
func CNIs() []v1alpha1.CNI {
	return []v1alpha1.CNI{
		v1alpha1.CNIAWSVPC, v1alpha1.CNICiliumENI, v1alpha1.CNICiliumCIDR, v1alpha1.CNIHostLocal,
		v1alpha1.CNIAzure, v1alpha1.CNIGKE, v1alpha1.CNICalico,
	}
}

// ByInstance reports whether the addresses depend on the EC2 instance type.
func (s Setup) ByInstance() bool {
	return s.PodIPs == 0 && (s.CNI == v1alpha1.CNIAWSVPC || s.CNI == v1alpha1.CNICiliumENI)
}

// Compute works out a set-up's capacity, and shows its working.
func Compute(s Setup) (Result, error) {
	r := Result{CNI: s.CNI, HostNetworkPods: s.HostNetworkPods}
	if s.Instance != nil {
		r.InstanceType = s.Instance.Name
	}
	if err := r.countAddresses(&s); err != nil {
		return Result{}, err
	}
	if err := r.limitPods(s); err != nil {
		return Result{}, err
	}
	r.reserveMemory(s)
	return r, nil
}

// countAddresses sets PodIPs. On Azure and GKE, where addresses follow from maxPods, it gives that its default.
func (r *Result) countAddresses(s *Setup) error {
	if s.PodIPs > 0 {
		r.PodIPs = new(s.PodIPs)
		r.stepf("pod IPs = %d, as stated", s.PodIPs)
		return nil
	}
	if s.ByInstance() && s.Instance == nil {
		return fmt.Errorf("%s needs an instance type", s.CNI)
	}
	switch s.CNI {
	case v1alpha1.CNIAWSVPC:
		return r.awsVPC(*s)
	case v1alpha1.CNICiliumENI:
		r.ciliumENI(*s)
	case v1alpha1.CNICiliumCIDR, v1alpha1.CNIHostLocal:
		return r.blocks(*s)
	case v1alpha1.CNIAzure:
		return r.azure(s)
	case v1alpha1.CNIGKE:
		return r.gke(s)
	case v1alpha1.CNICalico:
		r.stepf("pod IPs: no per-node limit, since Calico's nodes claim and borrow blocks from a shared pool")
		r.notef("The shared pool can still run out. With strictAffinity, a node also stops at maxBlocksPerHost blocks.")
	default:
		return fmt.Errorf("the plugin %q is not one of %v", s.CNI, CNIs())
	}
	return nil
}

// difference is a figure less others, which remembers how it came about.
type difference struct {
	value int
	text  string
}

// String gives the working, and the value unless the working is no more than that.
func (d difference) String() string {
	if !strings.Contains(d.text, " - ") && !strings.Contains(d.text, " + ") && !strings.Contains(d.text, " × ") {
		return d.text
	}
	return fmt.Sprintf("%s = %d", d.text, d.value)
}

func (d difference) less(n int, what string) difference {
	if n == 0 {
		return d
	}
	return difference{max(d.value-n, 0), fmt.Sprintf("%s - %d %s", d.text, n, what)}
}
