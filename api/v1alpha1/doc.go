// Package v1alpha1 holds Bulkhead's kinds. All of them are cluster-scoped.
//
// +kubebuilder:object:generate=true
// +groupName=bulkhead.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Group is the API group of Bulkhead's kinds.
const Group = "bulkhead.dev"

// GroupVersion identifies this package's API.
var GroupVersion = schema.GroupVersion{Group: Group, Version: "v1alpha1"}

// The names of the kinds.
const (
	KindBootstrapPolicy         = "BootstrapPolicy"
	KindClusterTemplate         = "ClusterTemplate"
	KindNamespaceTemplate       = "NamespaceTemplate"
	KindNodeReport              = "NodeReport"
	KindPool                    = "Pool"
	KindSecurityProfile         = "SecurityProfile"
	KindSecurityProfileSelector = "SecurityProfileSelector"
	KindTenant                  = "Tenant"
	KindWorkloadPolicy          = "WorkloadPolicy"
)

// AddToScheme registers the kinds with a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&BootstrapPolicy{}, &BootstrapPolicyList{},
		&ClusterTemplate{}, &ClusterTemplateList{},
		&NamespaceTemplate{}, &NamespaceTemplateList{},
		&NodeReport{}, &NodeReportList{},
		&Pool{}, &PoolList{},
		&SecurityProfile{}, &SecurityProfileList{},
		&SecurityProfileSelector{}, &SecurityProfileSelectorList{},
		&Tenant{}, &TenantList{},
		&WorkloadPolicy{}, &WorkloadPolicyList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
