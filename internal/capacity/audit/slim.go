package audit

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// SlimPod returns the least of a pod, for a cache, that has the same node and gives the same PodOf.
func SlimPod(pod *corev1.Pod) *corev1.Pod {
	p := PodOf(pod)
	slim := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}, Spec: slimSpec(p, pod.Spec.NodeName)}
	if p.Static {
		slim.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""}
	}
	if p.DaemonSet != "" {
		slim.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: p.DaemonSet, Controller: new(true)}}
	}
	if p.Waiting {
		slim.Status.Phase, slim.Status.StartTime = corev1.PodPending, pod.Status.StartTime
	}
	return slim
}

// SlimDaemonSet returns the least of a DaemonSet, for a cache, that gives the same verdicts.
func SlimDaemonSet(set *appsv1.DaemonSet) *appsv1.DaemonSet {
	slim := &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name, DeletionTimestamp: set.DeletionTimestamp},
		Status:     appsv1.DaemonSetStatus{DesiredNumberScheduled: set.Status.DesiredNumberScheduled, CurrentNumberScheduled: set.Status.CurrentNumberScheduled},
	}
	whole, spec := &set.Spec.Template.Spec, &slim.Spec.Template.Spec
	if IsPlugin(set) {
		*spec = *whole
		return slim
	}
	*spec = slimSpec(PodOf(&corev1.Pod{Spec: *whole}), whole.NodeName)
	spec.NodeSelector, spec.Affinity, spec.Tolerations = whole.NodeSelector, whole.Affinity, whole.Tolerations
	return slim
}

func slimSpec(p Pod, node string) corev1.PodSpec {
	spec := corev1.PodSpec{NodeName: node, HostNetwork: p.HostNetwork}
	// As overhead, the requests need no container, which is many times their size.
	if p.Requested > 0 || p.PodENI {
		spec.Overhead = corev1.ResourceList{v1alpha1.ResourcePodIP: *resource.NewQuantity(int64(p.Requested), resource.DecimalSI)}
	}
	if p.PodENI {
		spec.Overhead[ResourcePodENI] = *resource.NewQuantity(1, resource.DecimalSI)
	}
	return spec
}
