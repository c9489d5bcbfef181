package offline

import (
	"context"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/evaluate"
	"bulkhead.dev/bulkhead/internal/manifest"
	"bulkhead.dev/bulkhead/internal/scheme"
)

// literalFields are where {{ cannot be meant, as it can in data, annotations, commands and variables.
var literalFields = regexp.MustCompile(`(^|\.)(apiVersion|kind|name|namespace|image|host|type|[a-zA-Z]+Name|(labels|matchLabels|nodeSelector)\..*)$`)

type decoded struct {
	object   evaluate.Object
	problems []*manifest.Problem
}

// Decode returns an object as the API server would decode it, or else why it would not. One of Bulkhead's kinds is
// held to its CRD and gets its defaults. A kind that Bulkhead has no type for comes back unstructured.
func (c *Cluster) Decode(ctx context.Context, source *manifest.Object) (evaluate.Object, []*manifest.Problem) {
	switch known, ok := c.decoded[source]; {
	case !ok:
		return decode(ctx, source)
	case len(known.problems) > 0:
		return nil, known.problems
	default:
		return known.object.DeepCopyObject().(evaluate.Object), nil
	}
}

func decode(ctx context.Context, source *manifest.Object) (evaluate.Object, []*manifest.Problem) {
	kind := source.GroupVersionKind()
	known := scheme.Scheme.Recognizes(kind)
	if problem := source.Unrendered(func(path string) bool {
		return (known || strings.HasPrefix(path, "metadata.")) && literalFields.MatchString(path) &&
			!strings.Contains(path, "annotations.") && !strings.HasPrefix(path, "data.") && !strings.HasPrefix(path, "stringData.")
	}); problem != nil {
		return nil, []*manifest.Problem{problem}
	}
	if reason := Unserved(kind); reason != "" {
		return nil, []*manifest.Problem{source.Problemf("kind", "%s", reason)}
	}
	if !known {
		object := source.Unstructured()
		if problems := source.Misfits("metadata", object.Object["metadata"], &metav1.ObjectMeta{}); len(problems) > 0 {
			return nil, problems
		}
		return object, nil
	}

	typed, _ := scheme.Scheme.New(kind)
	if problems := source.Decode(typed); len(problems) > 0 {
		return nil, problems
	}
	if namespace, ok := typed.(*corev1.Namespace); ok && namespace.Name != "" && len(validation.IsDNS1123Label(namespace.Name)) > 0 {
		return nil, []*manifest.Problem{source.Problemf("metadata.name", "%q cannot name a namespace; use up to 63 lower-case letters, digits and -", namespace.Name)}
	}
	if kind.Group == v1alpha1.Group {
		object := source.Unstructured()
		if problems := definitionOf(kind.Kind).admit(ctx, source, object); len(problems) > 0 {
			return nil, problems
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
			return nil, []*manifest.Problem{source.Problemf("", "%v", err)}
		}
	}
	return typed.(evaluate.Object), nil
}
