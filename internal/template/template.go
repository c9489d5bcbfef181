// Package template turns templates into the objects that Bulkhead keeps applied.
package template

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/glob"
	"bulkhead.dev/bulkhead/internal/managed"
)

// Template is a NamespaceTemplate or a ClusterTemplate, checked against the kinds that a cluster serves.
type Template struct {
	Source managed.Source
	// Unserved describes the objects that are left out until their kind is installed.
	Unserved []string

	filter   v1alpha1.NamespaceFilter
	selector labels.Selector
	items    []item
}

type item struct {
	object       *unstructured.Unstructured
	needsCreator bool
}

// Scopes tells the scope of a kind, or "" if the cluster does not serve it.
type Scopes func(schema.GroupVersionKind) meta.RESTScopeName

// ForNamespaces checks a NamespaceTemplate.
func ForNamespaces(name string, spec v1alpha1.NamespaceTemplateSpec, scopes Scopes) (*Template, error) {
	t := &Template{
		Source:   managed.Source{Kind: v1alpha1.KindNamespaceTemplate, Name: name},
		filter:   spec.Namespaces,
		selector: labels.Everything(),
	}
	if spec.Namespaces.Selector != nil {
		var err error
		if t.selector, err = metav1.LabelSelectorAsSelector(spec.Namespaces.Selector); err != nil {
			return nil, fmt.Errorf("%s: spec.namespaces.selector: %w", t.Source, err)
		}
	}
	return t, t.load(spec.Objects, scopes, meta.RESTScopeNameNamespace, "is cluster-scoped; move it to a ClusterTemplate")
}

// ForCluster checks a ClusterTemplate.
func ForCluster(name string, spec v1alpha1.ClusterTemplateSpec, scopes Scopes) (*Template, error) {
	t := &Template{Source: managed.Source{Kind: v1alpha1.KindClusterTemplate, Name: name}}
	return t, t.load(spec.Objects, scopes, meta.RESTScopeNameRoot, "is namespaced; move it to a NamespaceTemplate")
}

func (t *Template) load(objects []v1alpha1.TemplateObject, scopes Scopes, scope meta.RESTScopeName, otherScope string) error {
	seen := map[managed.ID]bool{}
	for i, source := range objects {
		place := fmt.Sprintf("%s: spec.objects[%d]", t.Source, i)
		object := &unstructured.Unstructured{}
		data, err := source.MarshalJSON()
		if err == nil {
			err = kjson.Unmarshal(data, &object.Object)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
		if namespace := object.GetNamespace(); namespace != "" && namespace != "$(NAMESPACE)" {
			return fmt.Errorf("%s: a template cannot reach the namespace %q; leave metadata.namespace out", place, namespace)
		}
		object.SetNamespace("")
		delete(object.Object, "status")
		id := managed.IDOf(object)
		if seen[id] {
			return fmt.Errorf("%s: %s is listed twice", place, id)
		}
		seen[id] = true

		switch scopes(object.GroupVersionKind()) {
		case scope:
			unescaped := strings.ReplaceAll(string(data), "$$(", "")
			t.items = append(t.items, item{object, strings.Contains(unescaped, "$(CREATOR)")})
		case "":
			t.Unserved = append(t.Unserved, fmt.Sprintf("%s: the cluster does not serve %s %s; it is applied once its CRD is installed",
				place, source.APIVersion, source.Kind))
		default:
			return fmt.Errorf("%s: %s %s", place, source.Kind, otherScope)
		}
	}
	return nil
}

// Matches reports whether a NamespaceTemplate applies to a namespace.
func (t *Template) Matches(namespace *metav1.ObjectMeta) bool {
	return t.selector.Matches(labels.Set(namespace.Labels)) &&
		!glob.MatchAny(t.filter.Exclude, namespace.Name) &&
		(len(t.filter.Include) == 0 || glob.MatchAny(t.filter.Include, namespace.Name))
}

// Kinds returns the kinds of the template's objects.
func (t *Template) Kinds() []schema.GroupVersionKind {
	kinds := make([]schema.GroupVersionKind, len(t.items))
	for i, item := range t.items {
		kinds[i] = item.object.GroupVersionKind()
	}
	return kinds
}
