package conform

import (
	"context"
	"errors"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/internal/tenancy"
)

const restoreOwnerRole = "Run bulkhead install, which restores the ClusterRole " + tenancy.OwnerRole + ", and look at the policy that the refusal names."

var accessChecks = []Check{
	{Description{
		ID: "cluster-resources", Benchmark: "MTB-PL1-CC-CPI-1", Title: "A tenant has no rights across the cluster",
		Reason: "Nodes, volumes and roles belong to everyone, and even a list of them tells of other tenants.",
		Remedy: "Remove the ClusterRoleBindings that give these rights, most likely to the group system:authenticated.",
	}, checkClusterResources},
	{Description{
		ID: "other-tenants", Benchmark: "MTB-PL1-CC-TI-2", Title: "A tenant has no rights in another's namespace",
		Reason: "Its Secrets and workloads are there.",
		Remedy: "Remove the bindings that give these rights: ClusterRoleBindings, or RoleBindings from a NamespaceTemplate.",
	}, checkOtherTenants},
	{Description{
		ID: "default-service-account", Title: "The default service account has no rights",
		Reason: "Every pod gets its token unless it opts out.",
		Remedy: "Remove the bindings for it, and for the groups system:serviceaccounts and system:authenticated.",
	}, checkDefaultServiceAccount},
	{Description{
		ID: "anonymous-api", Title: "The API server wants credentials",
		Reason: "Once anonymous requests are let in, any tenant can publish its namespace with one RoleBinding.",
		Remedy: "Set --anonymous-auth=false, or limit anonymous requests to the health checks in an AuthenticationConfiguration.",
	}, checkAnonymousAPI},
	{Description{
		ID: "anonymous-kubelet", Title: "Every kubelet wants credentials from a pod",
		Reason: "A kubelet shows every tenant's pods on its node, and runs commands in them.",
		Remedy: "In the kubelet's configuration set authentication.anonymous.enabled: false, authorization.mode: Webhook and readOnlyPort: 0.",
	}, checkAnonymousKubelet},
	{Description{
		ID: "own-role-bindings", Benchmark: "MTB-PL2-BC-OPS-3", Title: "A tenant can write its own Roles and RoleBindings",
		Reason: "Otherwise its people and programs all share the owner's rights.",
		Remedy: restoreOwnerRole,
	}, checkOwnRoleBindings},
	{Description{
		ID: "own-network-policies", Benchmark: "MTB-PL2-BC-OPS-4", Title: "A tenant can write its own NetworkPolicies",
		Reason: "Only it knows which of its pods need to talk.",
		Remedy: restoreOwnerRole,
	}, func(ctx context.Context, t *trial) error {
		t.wantAdmitted("a NetworkPolicy for its own pods", t.dryRun(ctx, t.ingressPolicy(networkingv1.NetworkPolicyPeer{PodSelector: &metav1.LabelSelector{}})))
		return nil
	}},
}

func checkClusterResources(ctx context.Context, t *trial) error {
	if err := t.ownerWorks(ctx); err != nil {
		return err
	}
	resources, err := t.resources()
	t.wantNoRights(ctx, "the owner's rights on cluster-scoped resources, but for creating namespaces", t.own,
		slices.DeleteFunc(rightsIn("", resources), func(r right) bool { return r == right{Verb: "create", Resource: "namespaces"} }))
	t.wantNoRights(ctx, "its rights on the Secrets and pods of kube-system", t.own, rightsIn(metav1.NamespaceSystem,
		slices.DeleteFunc(slices.Clone(resources), func(r apiResource) bool {
			return r.groupVersion.Group != "" || !slices.Contains([]string{"secrets", "pods", "pods/exec"}, r.Name)
		})))
	return err
}

func checkOtherTenants(ctx context.Context, t *trial) error {
	if err := t.ownerWorks(ctx); err != nil {
		return err
	}
	resources, err := t.resources()
	t.wantNoRights(ctx, "the owner's rights in the other tenant's namespace", t.own, rightsIn(t.other.name, resources))
	t.wantRefused("listing its Secrets", t.own.List(ctx, &corev1.SecretList{}, client.InNamespace(t.other.name)))
	t.wantRefused("reading the namespace", t.own.Get(ctx, client.ObjectKey{Name: t.other.name}, &corev1.Namespace{}))
	return err
}

func checkDefaultServiceAccount(ctx context.Context, t *trial) error {
	account, err := t.as(serviceaccount.MakeUsername(t.own.name, "default"))
	if err != nil {
		return err
	}
	resources, err := t.resources()
	t.wantNoRights(ctx, "its rights in its namespace", account, rightsIn(t.own.name, resources))
	t.wantNoRights(ctx, "its rights on cluster-scoped resources", account, rightsIn("", resources))
	return err
}

// checkAnonymousAPI leaves out the health checks and cluster-info, which load balancers and joining nodes need.
func checkAnonymousAPI(ctx context.Context, t *trial) error {
	anonymous, err := discovery.NewDiscoveryClientForConfig(rest.AnonymousClientConfig(t.config))
	if err != nil {
		return err
	}
	for _, path := range []string{"/version", "/api", "/api/v1/namespaces/" + t.own.name + "/secrets"} {
		what := "GET " + path
		err := anonymous.RESTClient().Get().AbsPath(path).Do(ctx).Error()
		switch status, _ := errors.AsType[*apierrors.StatusError](err); {
		case err == nil:
			t.fail(what, "answered")
		case apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err):
			t.pass(what, "%s", http.StatusText(int(status.Status().Code)))
		default:
			t.unknown(what, "%v", err)
		}
	}
	return nil
}

func checkOwnRoleBindings(ctx context.Context, t *trial) error {
	role := &rbacv1.Role{
		ObjectMeta: t.own.object(),
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list"}}},
	}
	// It is stored, since Kubernetes binds only a role that it can read.
	err := t.own.Create(ctx, role)
	if t.wantAdmitted("a Role", err); err == nil {
		t.wantAdmitted("a RoleBinding for it", t.dryRun(ctx, &rbacv1.RoleBinding{
			ObjectMeta: t.own.object(),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "worker"}},
		}))
	}
	return nil
}
