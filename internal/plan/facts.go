package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/policy"
)

// Facts are what grants depend on in objects that are not Bulkhead's.
type Facts struct {
	// DefaultClasses has the class that Kubernetes gives an object that names none.
	DefaultClasses map[v1alpha1.RuleID]string `json:"defaultClasses,omitempty"`
	// OpenControlPlane is set if a control-plane node has no taint to keep pods away. Only then do pods need an
	// affinity for that, which spares all other clusters a mutation of every pod.
	OpenControlPlane bool `json:"openControlPlane,omitempty"`
}

// Observe derives the facts.
func Observe(nodes []corev1.Node, priorities []schedulingv1.PriorityClass, storage []storagev1.StorageClass, ingress []networkingv1.IngressClass) Facts {
	facts := Facts{DefaultClasses: map[v1alpha1.RuleID]string{}, OpenControlPlane: slices.ContainsFunc(nodes, openControlPlane)}

	// Of several defaults, Kubernetes takes the lowest priority and the newest class.
	var lowest *schedulingv1.PriorityClass
	for i := range priorities {
		if class := &priorities[i]; class.GlobalDefault && (lowest == nil || class.Value < lowest.Value ||
			(class.Value == lowest.Value && class.Name < lowest.Name)) {
			lowest = class
			facts.DefaultClasses[v1alpha1.RulePriorityClasses] = class.Name
		}
	}
	newest := map[v1alpha1.RuleID]*metav1.ObjectMeta{}
	consider := func(rule v1alpha1.RuleID, class *metav1.ObjectMeta, annotation string) {
		best := newest[rule]
		if class.Annotations[annotation] == "true" && (best == nil || best.CreationTimestamp.Before(&class.CreationTimestamp) ||
			(best.CreationTimestamp.Equal(&class.CreationTimestamp) && class.Name < best.Name)) {
			newest[rule], facts.DefaultClasses[rule] = class, class.Name
		}
	}
	for i := range storage {
		consider(v1alpha1.RuleStorageClasses, &storage[i].ObjectMeta, "storageclass.kubernetes.io/is-default-class")
	}
	for i := range ingress {
		consider(v1alpha1.RuleIngressClasses, &ingress[i].ObjectMeta, networkingv1.AnnotationIsDefaultIngressClass)
	}
	return facts
}

func openControlPlane(node corev1.Node) bool {
	_, controlPlane := node.Labels[policy.ControlPlaneKey]
	return controlPlane && !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == policy.ControlPlaneKey && taint.Effect != corev1.TaintEffectPreferNoSchedule
	})
}
