package audit

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/resource"

	"bulkhead.dev/bulkhead/internal/capacity"
)

// SlimAnnotations returns those of a node's, for a cache, that bear on its verdict.
func SlimAnnotations(all map[string]string) (slim map[string]string) {
	for _, sign := range capacity.Signs {
		for _, key := range sign.Annotations {
			if value, has := all[key]; has {
				slim = labels.Merge(slim, labels.Set{key: value})
			}
		}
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
	if slices.ContainsFunc(capacity.Signs, func(sign capacity.Sign) bool { return isPlugin(set, sign.DaemonSets) }) {
		*spec = *whole
		return slim
	}
	*spec = slimSpec(whole)
	spec.NodeSelector, spec.Affinity, spec.Tolerations = whole.NodeSelector, whole.Affinity, whole.Tolerations
	return slim
}

func slimSpec(whole *corev1.PodSpec) corev1.PodSpec {
	spec := corev1.PodSpec{NodeName: whole.NodeName, HostNetwork: whole.HostNetwork}
	requests := resource.PodRequests(&corev1.Pod{Spec: *whole}, resource.PodResourcesOptions{})
	// Most pods request none of these, and so need no container.
	if counted := addressRequests(requests); len(counted) > 0 {
		spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: counted}}}
	}
	return spec
}
