// Package uninstall takes Bulkhead off a cluster. No step gives an owner a power, or has a good pod refused, and a run
// that was cut short can be repeated. It reads and writes the cluster.
package uninstall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/admission/grant"
	"bulkhead.dev/bulkhead/internal/admission/policy"
	"bulkhead.dev/bulkhead/internal/cluster/apply"
	"bulkhead.dev/bulkhead/internal/cluster/install"
	"bulkhead.dev/bulkhead/internal/cluster/read"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/plan/inventory"
	"bulkhead.dev/bulkhead/internal/plan/tenancy"
)

const (
	metadataRole = "bulkhead:owner-metadata"
	patience     = 2 * time.Minute
)

// Cluster is a connection.
type Cluster struct {
	client.Client
	Discovery discovery.DiscoveryInterface
}

// Options say how to uninstall.
type Options struct {
	// Purge also removes what Bulkhead made in namespaces.
	Purge bool
	// SaveTo is a file that does not exist yet, for users' objects of Bulkhead's kinds. Without one, a name is chosen.
	SaveTo string
}

// Outcome is what a run leaves for someone to see to.
type Outcome struct {
	// Saved is the file with users' objects, if they had any.
	Saved string
	// Relabellers names the Roles and RoleBindings for whose sake the lock stays.
	Relabellers []string
	// Stranded are the unscheduled pods that must be created again, since they request a resource that no node has any more.
	Stranded []string
	// Held are the restored pods that were still waiting for the controller to let them be scheduled.
	Held []string
	// Released names the objects that purging took our marks from instead of deleting them.
	Released []string
}

type remover struct {
	Cluster
	purge   bool
	outcome Outcome
}

type step struct {
	name string
	take func(context.Context) error
}

// Run saves users' objects, and removes Bulkhead. It tells of each step as it starts.
func Run(ctx context.Context, c Cluster, options Options, starting func(step string)) (_ Outcome, err error) {
	r := &remover{Cluster: c, purge: options.Purge}
	if r.outcome.Saved, err = save(ctx, c, options.SaveTo); err != nil {
		return r.outcome, fmt.Errorf("nothing was removed, since your objects cannot be saved: %w", err)
	}
	steps := []step{
		{"taking the controller's rights", r.disarmController},
		{"taking owners' rights to create and relabel namespaces", r.disarmOwners},
		{"looking for roles that keep such a right", r.lockIfNeeded},
		{"removing the admission policies", r.removePolicies},
		{"releasing the namespaces that are being deleted", r.releaseBindings},
		{"removing the grants", r.removeGrants},
		{"removing the policy that stood in for Pod Security", r.removeStandIn},
		{"cleaning the nodes", func(ctx context.Context) (err error) { r.outcome.Stranded, err = ReleaseNodes(ctx, c); return err }},
		{"looking for restored pods that are still held", r.findHeld},
		{"removing the installation", r.removeInstallation},
	}
	if r.purge { // last, since a controller that runs may have been given rights of its own to templates' kinds
		steps = append(steps, step{"removing what templates and tenants' quotas made", r.removeMade})
	}
	for _, step := range steps {
		starting(step.name)
		if err := step.take(ctx); err != nil {
			return r.outcome, fmt.Errorf("%s: %w; it is safe to run this again", step.name, err)
		}
	}
	return r.outcome, nil
}

// disarmController leaves its pods running for now, since they may serve the webhook.
func (r *remover) disarmController(ctx context.Context) error {
	if err := r.Delete(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "bulkhead:controller"}}); client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := until(ctx, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: v1alpha1.ControllerUser, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "patch", Resource: "namespaces"},
		}}
		if err := r.Create(ctx, review); err != nil || !review.Status.Allowed {
			return err
		}
		return errors.New("it can still write, so remove this binding: " + review.Status.Reason)
	}); err != nil {
		return err
	}
	// Only now can it not give itself these again.
	return r.removeFrom(ctx, inventory.ByNameSource.Kind, rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"), rbacv1.SchemeGroupVersion.WithKind("ClusterRole"))
}

func (r *remover) disarmOwners(ctx context.Context) error {
	rbac := rbacv1.SchemeGroupVersion
	if err := r.removeFrom(ctx, v1alpha1.KindTenant, rbac.WithKind("ClusterRoleBinding"), rbac.WithKind("ClusterRole")); err != nil {
		return err
	}
	for _, role := range []string{tenancy.WaitingOwnerRole, metadataRole} { // only the policies hold these in check
		if err := r.Delete(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: role}}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	// Left behind, these would come to life with the next installation, before its policies do.
	bindings, err := fromSource(ctx, r, v1alpha1.KindTenant, rbac.WithKind("RoleBinding"))
	if err := errors.Join(err, r.remove(ctx, slices.DeleteFunc(bindings, func(binding *unstructured.Unstructured) bool {
		role, _, _ := unstructured.NestedString(binding.Object, "roleRef", "name")
		return role != tenancy.WaitingOwnerRole
	}))); err != nil {
		return err
	}
	return until(ctx, func() error {
		var owner rbacv1.ClusterRole
		if err := r.Get(ctx, client.ObjectKey{Name: tenancy.OwnerRole}, &owner); err != nil {
			return client.IgnoreNotFound(err)
		}
		if relabels(owner.Rules, "any") {
			return fmt.Errorf("%s still lets owners relabel namespaces, and so lift Pod Security; remove the role that adds this right", tenancy.OwnerRole)
		}
		return nil
	})
}

// removePolicies takes validation first, which would refuse pods that lack their defaults. The guard is the last of that:
// the API server learns of deletions in order, so once the guard is silent, all are.
func (r *remover) removePolicies(ctx context.Context) error {
	group := admissionv1.SchemeGroupVersion
	bindings, err := fromSource(ctx, r, v1alpha1.KindSecurityProfileSelector, group.WithKind("ValidatingAdmissionPolicyBinding"))
	if err := errors.Join(err, r.remove(ctx, guardLast(bindings))); err != nil {
		return err
	}
	if err := until(ctx, func() error { return r.guardIsGone(ctx) }); err != nil {
		return err
	}
	kinds := slices.Concat(plan.MutationKinds(v1alpha1.MutationByPolicy), plan.MutationKinds(v1alpha1.MutationByBetaPolicy),
		[]schema.GroupVersionKind{group.WithKind("ValidatingAdmissionPolicy"), group.WithKind("MutatingWebhookConfiguration"), group.WithKind("ValidatingWebhookConfiguration")})
	rest, err := fromSource(ctx, r, v1alpha1.KindSecurityProfileSelector, kinds...)
	return errors.Join(err, r.remove(ctx, slices.DeleteFunc(rest, standsIn)))
}

// guardIsGone returns nil only once a dry run has been admitted that the guard would refuse: a change to a grant. Any
// other failure shows nothing, and may be peculiar to one namespace. Where none has a grant, no pod is at stake.
func (r *remover) guardIsGone(ctx context.Context) error {
	namespaces, err := grantedNamespaces(ctx, r)
	for _, namespace := range namespaces {
		changed := namespace.DeepCopy()
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, grant.Prefix+"probe", "true")
		if err = r.Patch(ctx, changed, client.MergeFrom(&namespace), client.DryRunAll); err == nil || strings.Contains(err.Error(), policy.Guard) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("no dry run shows that the policy %s is gone: %w", policy.Guard, err)
	}
	return nil
}

// guardLast puts the bindings in the order to remove them, and leaves out the stand-in's.
func guardLast(bindings []*unstructured.Unstructured) []*unstructured.Unstructured {
	bindings = slices.DeleteFunc(bindings, standsIn)
	if i := slices.IndexFunc(bindings, func(binding *unstructured.Unstructured) bool { return binding.GetName() == policy.Guard }); i >= 0 {
		bindings[i], bindings[len(bindings)-1] = bindings[len(bindings)-1], bindings[i]
	}
	return bindings
}

// standsIn holds for the policy that must stay until the namespaces with a relaxation have their Pod Security labels back.
func standsIn(object *unstructured.Unstructured) bool {
	return object.GetName() == policy.PodSecurity
}

func (r *remover) removeStandIn(ctx context.Context) error {
	group := admissionv1.SchemeGroupVersion
	return r.removeFrom(ctx, v1alpha1.KindSecurityProfileSelector, group.WithKind("ValidatingAdmissionPolicyBinding"), group.WithKind("ValidatingAdmissionPolicy"))
}

// findHeld releases none, since no rule has judged them.
func (r *remover) findHeld(ctx context.Context) error {
	pods, err := read.Objects(ctx, r, corev1.SchemeGroupVersion.WithKind("Pod"), client.HasLabels{v1alpha1.HeldKey})
	for _, pod := range pods {
		r.outcome.Held = append(r.outcome.Held, client.ObjectKeyFromObject(pod).String())
	}
	return err
}

// toRemove leaves out of the chart's objects the roles that owners' access rests on, and the lock if it is needed.
func toRemove(objects []*unstructured.Unstructured, locked bool) []*unstructured.Unstructured {
	return slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool {
		return object.GetKind() == "ClusterRole" && install.Kept(object) || locked && object.GetName() == Lock
	})
}

// removeInstallation goes backwards through the chart, so the agent goes before the policy that confines it.
func (r *remover) removeInstallation(ctx context.Context) error {
	objects := toRemove(install.Everything(), len(r.outcome.Relabellers) > 0)
	for _, object := range slices.Backward(objects) {
		if err := r.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil && !read.Absent(err) {
			return fmt.Errorf("%s: %w", inventory.IDOf(object), err)
		}
	}
	return until(ctx, func() error {
		for _, object := range objects {
			if err := r.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopy()); !read.Absent(err) {
				return errors.Join(err, fmt.Errorf("%s is still being deleted", inventory.IDOf(object)))
			}
		}
		return nil
	})
}

// removeMade removes all that it can before it tells of what it could not.
func (r *remover) removeMade(ctx context.Context) error {
	marked, errs := read.Marked(ctx, r, r.Discovery)
	errs = append(errs, r.liftOverlays(ctx))
	for _, object := range marked {
		if !made(object) {
			continue
		}
		if err := apply.Remove(ctx, r, object); err != nil {
			errs = append(errs, err)
		} else if !inventory.Disposable(object) {
			r.outcome.Released = append(r.outcome.Released, inventory.IDOf(object).String())
		}
	}
	return errors.Join(errs...)
}

func (r *remover) removeFrom(ctx context.Context, source string, kinds ...schema.GroupVersionKind) error {
	objects, err := fromSource(ctx, r, source, kinds...)
	return errors.Join(err, r.remove(ctx, objects))
}

func (r *remover) remove(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		if err := apply.Remove(ctx, r, object); err != nil {
			return err
		}
	}
	return nil
}

func until(ctx context.Context, check func() error) error {
	return apply.Until(ctx, 200*time.Millisecond, patience, check)
}
