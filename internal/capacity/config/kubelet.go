package config

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// kubeletSettings are fields of KubeletConfiguration, which nodeadm and Karpenter embed.
type kubeletSettings struct {
	MaxPods            int                            `json:"maxPods"`
	KubeReserved       map[corev1.ResourceName]string `json:"kubeReserved"`
	RegisterWithTaints []corev1.Taint                 `json:"registerWithTaints,omitempty"`
}

func settingsOf(m Machine, options Options) kubeletSettings {
	settings := kubeletSettings{MaxPods: m.maxPods(), KubeReserved: map[corev1.ResourceName]string{corev1.ResourceMemory: fmt.Sprintf("%dMi", m.KubeReservedMemoryMiB)}}
	if options.StartupTaint {
		settings.RegisterWithTaints = []corev1.Taint{{Key: v1alpha1.PodIPStartupTaint, Effect: corev1.TaintEffectNoSchedule}}
	}
	return settings
}

// kubeletSettings returns the settings that suit all machines.
func (f *File) kubeletSettings(machines []Machine, options Options) (kubeletSettings, []string) {
	m := f.lowest(machines, "maxPods", Machine.maxPods)
	f.Warnings = append(f.Warnings,
		"a kubelet that restarts with a maxPods below the pods that it runs fails the surplus; drain the node first",
		fmt.Sprintf("a kubelet with an ID range of its own does not start unless that is enough for %d pods; see bulkhead node check", m.maxPods()))
	if options.StartupTaint {
		f.Warnings = append(f.Warnings, "registerWithTaints replaces any other such list, and --register-with-taints replaces it; merge them")
	}
	return settingsOf(m, options), m.Arithmetic
}

func (f *File) kubelet(machines []Machine, options Options) error {
	settings, arithmetic := f.kubeletSettings(machines, options)
	return f.add(struct {
		metav1.TypeMeta
		kubeletSettings
	}{metav1.TypeMeta{APIVersion: "kubelet.config.k8s.io/v1beta1", Kind: "KubeletConfiguration"}, settings},
		slices.Concat([]string{"Save as 50-capacity.conf in kubelet's --config-dir."}, arithmetic)...)
}

type nodeConfig struct {
	metav1.TypeMeta
	Spec struct {
		Kubelet struct {
			Config kubeletSettings `json:"config"`
		} `json:"kubelet"`
	} `json:"spec"`
}

func (f *File) nodeadm(machines []Machine, options Options) error {
	config := nodeConfig{TypeMeta: metav1.TypeMeta{APIVersion: "node.eks.aws/v1alpha1", Kind: "NodeConfig"}}
	var arithmetic []string
	config.Spec.Kubelet.Config, arithmetic = f.kubeletSettings(machines, options)
	return f.add(config, slices.Concat([]string{"Add to the user data as a part of the type application/node.eks.aws."}, arithmetic)...)
}
