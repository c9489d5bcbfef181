package tenancy

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/managed"
)

// The ClusterRoles that owners are bound to inside their namespaces. They come with the installation.
const (
	OwnerRole = "bulkhead:owner"
	// ClosedOwnerRole only lets owners see and delete a namespace that has not been opened.
	ClosedOwnerRole = "bulkhead:owner-of-closed"
)

// The verbs on tenants that the namespace policy asks the authorizer about.
const (
	// VerbUse is held on a tenant by its owners.
	VerbUse = "use"
	// VerbGrow is held on a tenant by its owners while it has room for another namespace.
	VerbGrow = "add-namespace"
	// VerbOwn is held on all tenants by every owner. It comes in one role with the right to create namespaces, so no
	// owner can ever create one that has no tenant.
	VerbOwn = "own-some"
)

const serviceAccountPrefix = "system:serviceaccount:"

// SourceOf returns the source of a tenant's objects.
func SourceOf(tenant string) managed.Source {
	return managed.Source{Kind: v1alpha1.KindTenant, Name: tenant}
}

// Identity returns the name by which a request shows an owner, after "user:" or "group:".
func Identity(owner v1alpha1.Owner) string {
	switch owner.Kind {
	case rbacv1.GroupKind:
		return "group:" + owner.Name
	case rbacv1.ServiceAccountKind:
		return "user:" + serviceAccountPrefix + owner.Namespace + ":" + owner.Name
	default:
		return "user:" + owner.Name
	}
}

// ClusterAccess returns what lets owners read their tenant and its pools, and create namespaces for it.
func ClusterAccess(tenant string, owners []v1alpha1.Owner, pools []string, hasRoom bool) []*unstructured.Unstructured {
	verbs := []string{"get", "list", "watch", VerbUse}
	if hasRoom {
		verbs = append(verbs, VerbGrow)
	}
	name := "bulkhead:tenant:" + tenant
	ours := []string{v1alpha1.Group}
	role := &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"create"}},
			{APIGroups: ours, Resources: []string{"tenants"}, Verbs: []string{VerbOwn}},
			{APIGroups: ours, Resources: []string{"tenants"}, ResourceNames: []string{tenant}, Verbs: verbs},
		},
	}
	if len(pools) > 0 { // no names would mean all pools
		role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: ours, Resources: []string{"pools"}, ResourceNames: pools, Verbs: []string{"get"}})
	}
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: name}, RoleRef: roleRef(name), Subjects: subjects(owners)}
	return []*unstructured.Unstructured{managed.From(role, SourceOf(tenant)), managed.From(binding, SourceOf(tenant))}
}

// OwnerBinding binds a tenant's owners to OwnerRole or ClosedOwnerRole in one of its namespaces.
func OwnerBinding(tenant *v1alpha1.Tenant, namespace, role string) *unstructured.Unstructured {
	return managed.From(&rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: OwnerBindingName(tenant.Name, role), Namespace: namespace},
		RoleRef:    roleRef(role),
		Subjects:   subjects(tenant.Spec.Owners),
	}, SourceOf(tenant.Name))
}

// OwnerBindingName returns the name of an OwnerBinding.
func OwnerBindingName(tenant, role string) string { return role + ":" + tenant }

// Outsiders describes the subjects of a binding that are neither owners nor accounts in the tenant's namespaces.
func Outsiders(tenant *v1alpha1.Tenant, binding *rbacv1.RoleBinding, inTenant func(namespace string) bool) []string {
	var outsiders []string
	for _, subject := range binding.Subjects {
		if subject.Kind == rbacv1.ServiceAccountKind && subject.Namespace == "" {
			subject.Namespace = binding.Namespace
		}
		identity := Identity(v1alpha1.Owner{Kind: subject.Kind, Name: subject.Name, Namespace: subject.Namespace})
		if slices.ContainsFunc(tenant.Spec.Owners, func(owner v1alpha1.Owner) bool { return Identity(owner) == identity }) {
			continue
		}
		if namespace, ok := accountNamespace(identity); !ok || !inTenant(namespace) {
			kind, name, _ := strings.Cut(identity, ":")
			outsiders = append(outsiders, fmt.Sprintf("%s %q", kind, name))
		}
	}
	return outsiders
}

// accountNamespace returns the namespace of a service account, or of the group of a namespace's accounts.
func accountNamespace(identity string) (string, bool) {
	if rest, ok := strings.CutPrefix(identity, "user:"+serviceAccountPrefix); ok {
		namespace, _, ok := strings.Cut(rest, ":")
		return namespace, ok
	}
	return strings.CutPrefix(identity, "group:system:serviceaccounts:")
}

func roleRef(name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}
}

func subjects(owners []v1alpha1.Owner) []rbacv1.Subject {
	var subjects []rbacv1.Subject
	for _, owner := range owners {
		subject := rbacv1.Subject{Kind: owner.Kind, Name: owner.Name, Namespace: owner.Namespace}
		if owner.Kind != rbacv1.ServiceAccountKind {
			subject.APIGroup = rbacv1.GroupName
		}
		subjects = append(subjects, subject)
	}
	return subjects
}

// OwnerBindings picks the OwnerBindings from our objects in a namespace.
func OwnerBindings(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(objects), func(object *unstructured.Unstructured) bool {
		return object.GetKind() != "RoleBinding" || managed.SourceOf(object).Kind != v1alpha1.KindTenant
	})
}
