package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NamespaceTemplate holds objects for each matching namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=bulkhead,shortName=bhnt
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name=Done,type=integer,JSONPath=`.status.done`
// +kubebuilder:printcolumn:name=Total,type=integer,JSONPath=`.status.total`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type NamespaceTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NamespaceTemplateSpec `json:"spec"`
	// +optional
	Status TemplateStatus `json:"status,omitzero"`
}

// NamespaceTemplateList is a list of NamespaceTemplate objects.
//
// +kubebuilder:object:root=true
type NamespaceTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NamespaceTemplate `json:"items"`
}

// NamespaceTemplateSpec says which namespaces get which objects.
type NamespaceTemplateSpec struct {
	// Namespaces chooses the namespaces. Absent means all that are not exempt.
	// +optional
	Namespaces NamespaceFilter `json:"namespaces,omitzero"`
	// Objects are of namespaced kinds and name no namespace. Inside their strings $(NAMESPACE), $(TENANT) and
	// $(CREATOR) are replaced, $$( gives $(, and any other $(X) stays.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	Objects []TemplateObject `json:"objects"`
}

// NamespaceFilter matches the namespaces that pass all of its parts.
type NamespaceFilter struct {
	// Selector matches labels. Absent or empty matches all.
	// +kubebuilder:validation:XValidation:rule="!has(self.matchExpressions) || self.matchExpressions.all(e, e.operator in ['In', 'NotIn'] ? has(e.values) && e.values.size() > 0 : e.operator in ['Exists', 'DoesNotExist'] && (!has(e.values) || e.values.size() == 0))",message="each of matchExpressions needs the operator In or NotIn with values, or Exists or DoesNotExist without"
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Include matches names. Absent or empty matches all.
	// +kubebuilder:validation:MaxItems=64
	// +listType=set
	// +optional
	Include []NamePattern `json:"include,omitempty"`
	// Exclude leaves names out, even included ones.
	// +kubebuilder:validation:MaxItems=64
	// +listType=set
	// +optional
	Exclude []NamePattern `json:"exclude,omitempty"`
}

// ClusterTemplate holds cluster-scoped objects that are kept applied.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=bulkhead,shortName=bhct
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name=Done,type=integer,JSONPath=`.status.done`
// +kubebuilder:printcolumn:name=Total,type=integer,JSONPath=`.status.total`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClusterTemplateSpec `json:"spec"`
	// +optional
	Status TemplateStatus `json:"status,omitzero"`
}

// ClusterTemplateList is a list of ClusterTemplate objects.
//
// +kubebuilder:object:root=true
type ClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterTemplate `json:"items"`
}

// ClusterTemplateSpec lists the objects.
type ClusterTemplateSpec struct {
	// Objects are of cluster-scoped kinds, and are applied as written.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:XValidation:rule="!has(self.metadata.__namespace__)",message="a ClusterTemplate holds cluster-scoped objects",fieldPath=".metadata.namespace"
	// +listType=atomic
	Objects []TemplateObject `json:"objects"`
}

// TemplateStatus is the state of a template that is in force.
type TemplateStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	RuleProgress       `json:",inline"`
}
