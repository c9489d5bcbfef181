package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/managed"
)

// Apply makes an object as wanted. It writes nothing if that is so already, and never takes over someone else's.
func (s *Store) Apply(ctx context.Context, wanted *unstructured.Unstructured) error {
	err := s.apply(ctx, wanted)
	if _, named := errors.AsType[managed.ForeignError](err); err == nil || named {
		return err
	}
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), `"`+v1alpha1.ControllerUser+`" cannot `) {
		return fmt.Errorf("%s: the controller has no right to this kind; give the service account %s/%s get, list, watch, create, patch and delete on it",
			managed.IDOf(wanted), v1alpha1.SystemNamespace, v1alpha1.ControllerServiceAccount)
	}
	return fmt.Errorf("%s: %w", managed.IDOf(wanted), err)
}

func (s *Store) apply(ctx context.Context, wanted *unstructured.Unstructured) error {
	cached := s.Get(wanted.GroupVersionKind(), wanted.GetNamespace(), wanted.GetName())
	if cached != nil && cached.GetDeletionTimestamp() == nil && !managed.Drifted(wanted, cached) {
		return nil
	}
	if cached == nil {
		// Unlike an apply, a create cannot overwrite.
		if err := s.create(ctx, wanted); !apierrors.IsAlreadyExists(err) {
			return err
		}
	}

	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(wanted.GroupVersionKind())
	switch err := s.client.Get(ctx, client.ObjectKeyFromObject(wanted), live); {
	case apierrors.IsNotFound(err):
		return s.create(ctx, wanted)
	case err != nil:
		return err
	case !managed.Ours(live):
		return managed.ForeignError{ID: managed.IDOf(wanted)}
	case live.GetDeletionTimestamp() != nil:
		return fmt.Errorf("is being deleted, and waits for the finalizers %s", strings.Join(live.GetFinalizers(), ", "))
	case !managed.Drifted(wanted, live):
		return nil
	case changesRole(wanted, live):
		if err := s.Remove(ctx, live); err != nil {
			return err
		}
		return s.create(ctx, wanted)
	}
	return s.update(ctx, wanted, live)
}

func (s *Store) create(ctx context.Context, wanted *unstructured.Unstructured) error {
	return s.client.Create(ctx, wanted.DeepCopy(), client.FieldValidation(metav1.FieldValidationStrict))
}

func (s *Store) update(ctx context.Context, wanted, live *unstructured.Unstructured) error {
	entries, err := managed.Reclaim(live)
	if err != nil {
		return err
	}
	if entries != nil {
		before := live.DeepCopy()
		live.SetManagedFields(entries)
		if err := s.client.Patch(ctx, live, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
	}
	applied := wanted.DeepCopy()
	applied.SetUID(live.GetUID())
	return s.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.ForceOwnership)
}

// changesRole reports whether a binding is to point at another role, which takes a new binding.
func changesRole(wanted, live *unstructured.Unstructured) bool {
	role := func(binding *unstructured.Unstructured) string {
		ref, _, _ := unstructured.NestedStringMap(binding.Object, "roleRef")
		return ref["kind"] + "/" + ref["name"]
	}
	return wanted.GroupVersionKind().Group == rbacv1.GroupName && role(wanted) != role(live)
}

var releasePatch = client.RawPatch(types.MergePatchType, fmt.Appendf(nil,
	`{"metadata": {"labels": {%q: null}, "annotations": {%q: null, %q: null}}}`,
	v1alpha1.SourceKindLabel, v1alpha1.SourceNameAnnotation, v1alpha1.RevisionAnnotation))

// Remove deletes one of our objects, or only releases it if it holds a user's data or pods.
func (s *Store) Remove(ctx context.Context, object *unstructured.Unstructured) error {
	var err error
	switch id := managed.IDOf(object); {
	case managed.Precious(id.GroupKind):
		err = s.client.Patch(ctx, object.DeepCopy(), releasePatch)
	case object.GetDeletionTimestamp() == nil:
		err = s.client.Delete(ctx, object.DeepCopy(), client.Preconditions{UID: new(object.GetUID())})
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("removing %s: %w", managed.IDOf(object), err)
	}
	return nil
}

// ApplyAll applies objects in order, and stops at the first that fails.
func (s *Store) ApplyAll(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		if err := s.Apply(ctx, object); err != nil {
			return err
		}
	}
	return nil
}
