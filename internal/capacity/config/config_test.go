package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity"
	"bulkhead.dev/bulkhead/internal/capacity/ec2"
)

// machines have two host-network pods, and one DaemonSet that takes an address.
func machines(t *testing.T, setup capacity.Setup, patterns ...string) []Machine {
	t.Helper()
	types, err := ec2.Embedded().Select(patterns...)
	if err != nil {
		t.Fatal(err)
	}
	var all []Machine
	for i := range max(len(types), 1) {
		if setup.HostNetworkPods = 2; len(types) > 0 {
			setup.Instance = &types[i]
		}
		result, err := capacity.Compute(setup)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, Machine{result, 1})
	}
	return all
}

var vpc = capacity.Setup{CNI: v1alpha1.CNIAWSVPC}

func TestRender(t *testing.T) {
	three := machines(t, vpc, "m5.xlarge", "m5.large", "c5.large")
	tests := map[string]struct {
		format   string
		machines []Machine
		options  Options
		want     string
		warns    string
	}{
		"a drop-in": {Kubelet, three, Options{StartupTaint: true}, `
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
kubeReserved:
  memory: 574Mi
maxPods: 29
registerWithTaints:
- effect: NoSchedule
  key: startup-taint.cluster-autoscaler.kubernetes.io/bulkhead-pod-ip
`, "maxPods ranges from 29 to 58"},
		"nodeadm": {Nodeadm, three[:1], Options{}, `
apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  kubelet:
    config:
      kubeReserved:
        memory: 893Mi
      maxPods: 58
`, "drain the node first"},
		"node classes": {Karpenter, three, Options{}, `
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
spec:
  kubelet:
    kubeReserved:
      memory: 574Mi
    maxPods: 29
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
spec:
  kubelet:
    kubeReserved:
      memory: 893Mi
    maxPods: 58
`, "replace all of its nodes"},
		"an overlay": {NodeOverlays, three[1:], Options{NodePool: "spot"}, `
apiVersion: karpenter.sh/v1alpha1
kind: NodeOverlay
metadata:
  name: bulkhead-pod-ip-spot-c5.large
spec:
  capacity:
    bulkhead.dev/pod-ip: "26"
  requirements:
  - key: karpenter.sh/nodepool
    operator: In
    values:
    - spot
  - key: node.kubernetes.io/instance-type
    operator: In
    values:
    - c5.large
    - m5.large
  weight: 10
`, "cannot change how many pods"},
		"an overlay for any type": {NodeOverlays, machines(t, capacity.Setup{PodIPs: 9}), Options{}, `
apiVersion: karpenter.sh/v1alpha1
kind: NodeOverlay
metadata:
  name: bulkhead-pod-ip
spec:
  capacity:
    bulkhead.dev/pod-ip: "8"
  requirements: []
`, "feature gate"},
		"tags": {ClusterAutoscaler, three, Options{}, `
k8s.io/cluster-autoscaler/node-template/resources/bulkhead.dev/pod-ip: "26"
k8s.io/cluster-autoscaler/node-template/resources/pods: "29"
`, "pod-ip ranges from 26 to 55"},
		"tags on Azure": {ClusterAutoscaler, machines(t, capacity.Setup{CNI: v1alpha1.CNIAzure}), Options{}, `
k8s.io_cluster-autoscaler_node-template_resources_bulkhead.dev_pod-ip: "28"
k8s.io_cluster-autoscaler_node-template_resources_pods: "30"
`, ""},
	}
	for name, tc := range tests {
		t.Run(name, func(t *testing.T) {
			file, err := Render(tc.format, tc.machines, tc.options)
			if err != nil {
				t.Fatal(err)
			}
			got := "\n"
			for line := range strings.Lines(file.Text) {
				if !strings.HasPrefix(line, "#") {
					got += line
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" || !strings.Contains(strings.Join(file.Warnings, "\n"), tc.warns) {
				t.Errorf("want a warning of %q in %q; -want +got:\n%s", tc.warns, file.Warnings, diff)
			}
		})
	}
}

func TestFewOverlaysCoverEveryType(t *testing.T) {
	all := machines(t, vpc, "*")
	for i := range all {
		all[i].DaemonPods = 0
	}
	file, err := Render(NodeOverlays, all, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if overlays, types := strings.Count(file.Text, "kind: NodeOverlay"), strings.Count(file.Text, "\n    - "); overlays != 46 || types != len(all) {
		t.Errorf("%d overlays name %d of %d types", overlays, types, len(all))
	}
}

func TestNoConfigurationStopsANode(t *testing.T) {
	hostile := machines(t, vpc, "m5.large")
	hostile[0].InstanceType = "x\nmaxPods: 1"
	for want, given := range map[string][]Machine{
		"would take all memory":               machines(t, capacity.Setup{CNI: v1alpha1.CNIAWSVPC, PrefixDelegation: true}, "t3.nano"),
		"no address to spare":                 machines(t, capacity.Setup{CNI: v1alpha1.CNIAWSVPC, ReservedENIs: 3}, "m5.large"),
		"no figure to write":                  machines(t, capacity.Setup{CNI: v1alpha1.CNICalico}),
		"is not the name of an instance type": hostile,
	} {
		if _, err := Render(Karpenter, given, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v; want %q", err, want)
		}
	}
}
