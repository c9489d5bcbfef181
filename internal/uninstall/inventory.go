package uninstall

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/grant"
	"bulkhead.dev/bulkhead/internal/install"
	"bulkhead.dev/bulkhead/internal/managed"
	"bulkhead.dev/bulkhead/internal/record"
)

// Inventory is what there is to remove.
type Inventory struct {
	// Installed counts the objects of the installation that exist.
	Installed int `json:"installed"`
	// Declared counts users' objects of Bulkhead's kinds, which go with the kinds.
	Declared int `json:"declared"`
	// Granted counts the namespaces that have a grant, and Closed names those of them that admit no pod.
	Granted int      `json:"granted"`
	Closed  []string `json:"closed"`
	// Made counts templates' objects and shares of quota.
	Made int `json:"made"`
}

// Empty reports whether there is no sign of Bulkhead.
func (i Inventory) Empty() bool { return i.Installed+i.Granted == 0 }

// Survey only reads.
func Survey(ctx context.Context, c client.Client) (Inventory, error) {
	inventory := Inventory{Closed: []string{}}
	for _, object := range installation() {
		if err := c.Get(ctx, client.ObjectKeyFromObject(object), object); !absent(err) && err != nil {
			return inventory, err
		} else if err == nil && object.GetAnnotations()[keepAnnotation] == "" {
			inventory.Installed++
		}
	}
	for _, crd := range install.CRDs() {
		kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
		if kind == v1alpha1.KindNodeReport {
			continue
		}
		objects, err := list(ctx, c, v1alpha1.GroupVersion.WithKind(kind), client.MatchingLabelsSelector{Selector: managed.Lacking(v1alpha1.ShippedLabel)})
		if err != nil {
			return inventory, err
		}
		inventory.Declared += len(objects)
	}
	granted, grantedErr := grantedNamespaces(ctx, c)
	for i := range granted {
		if grant.StateOf(&granted[i].ObjectMeta) == v1alpha1.NamespaceClosed {
			inventory.Closed = append(inventory.Closed, granted[i].Name)
		}
	}
	made, err := madeObjects(ctx, c)
	inventory.Granted, inventory.Made = len(granted), len(made)
	return inventory, errors.Join(grantedErr, err)
}

func grantedNamespaces(ctx context.Context, c client.Client) ([]corev1.Namespace, error) {
	var namespaces corev1.NamespaceList
	err := c.List(ctx, &namespaces, client.HasLabels{v1alpha1.StateLabel})
	return slices.DeleteFunc(namespaces.Items, func(n corev1.Namespace) bool { return n.Name == v1alpha1.CanaryNamespace }), err
}

// madeObjects returns what templates have made, and the shares of tenants' quotas.
func madeObjects(ctx context.Context, c client.Client) ([]*unstructured.Unstructured, error) {
	stored, err := record.Load(ctx, c)
	if err != nil {
		return nil, err
	}
	made, err := fromSource(ctx, c, v1alpha1.KindTenant, corev1.SchemeGroupVersion.WithKind("ResourceQuota"))
	for _, source := range []string{v1alpha1.KindNamespaceTemplate, v1alpha1.KindClusterTemplate} {
		objects, listErr := fromSource(ctx, c, source, stored.TemplateKinds()...)
		made, err = append(made, objects...), errors.Join(err, listErr)
	}
	return made, err
}

// fromSource lists the objects of some kinds that a kind of source asked for.
func fromSource(ctx context.Context, c client.Client, source string, kinds ...schema.GroupVersionKind) ([]*unstructured.Unstructured, error) {
	var all []*unstructured.Unstructured
	for _, kind := range kinds {
		objects, err := list(ctx, c, kind, client.MatchingLabels{v1alpha1.SourceKindLabel: source})
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool { return !managed.Marked(object) })...)
	}
	return all, nil
}

// list finds nothing of a kind that is not served.
func list(ctx context.Context, c client.Client, kind schema.GroupVersionKind, options ...client.ListOption) ([]*unstructured.Unstructured, error) {
	var found unstructured.UnstructuredList
	found.SetGroupVersionKind(kind)
	if err := c.List(ctx, &found, options...); err != nil && !absent(err) {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(found.Items))
	for i := range found.Items {
		objects[i] = &found.Items[i]
	}
	return objects, nil
}

func absent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }
