package offline

import (
	"context"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"bulkhead.dev/bulkhead/internal/install"
	"bulkhead.dev/bulkhead/internal/manifest"
)

// definition is one of Bulkhead's CRDs, as the API server's own code enforces it.
type definition struct {
	schema  *structural.Structural
	openAPI validation.SchemaValidator
	// rules are compiled when first needed, and nil if there are none.
	rules func() *cel.Validator
}

var definitions = sync.OnceValue(func() map[string]*definition {
	byKind := map[string]*definition{}
	for _, object := range install.CRDs() {
		var crd apiextensionsv1.CustomResourceDefinition
		var props apiextensions.JSONSchemaProps
		utilruntime.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd))
		utilruntime.Must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil))
		schema, err := structural.NewStructural(&props)
		utilruntime.Must(err)
		openAPI, _, err := validation.NewSchemaValidator(&props)
		utilruntime.Must(err)
		byKind[crd.Spec.Names.Kind] = &definition{schema, openAPI, sync.OnceValue(func() *cel.Validator {
			return cel.NewValidator(schema, true, celconfig.PerCallLimit)
		})}
	}
	return byKind
})

func definitionOf(kind string) *definition { return definitions()[kind] }

func (d *definition) setDefaults(object *unstructured.Unstructured) {
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, d.schema)
	defaulting.Default(object.Object, d.schema)
}

// admit gives an object its defaults and validates it. Its status is not judged, since a create ignores that.
func (d *definition) admit(ctx context.Context, source *manifest.Object, object *unstructured.Unstructured) []*manifest.Problem {
	var problems []*manifest.Problem
	for _, path := range pruning.PruneWithOptions(object.Object, d.schema, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		problems = append(problems, source.Problemf(path, "unknown field %s; remove it, or check its spelling", path))
	}
	d.setDefaults(object)
	object.SetNamespace("")
	written := object.DeepCopy()
	delete(written.Object, "status")

	errs := slices.Concat(
		metavalidation.ValidateObjectMetaAccessor(written, false, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata")),
		validation.ValidateCustomResource(nil, written.Object, d.openAPI),
		listtype.ValidateListSetsAndMaps(nil, d.schema, written.Object),
	)
	if len(errs) == 0 && d.rules() != nil { // the rules count on a sound shape
		errs, _ = d.rules().Validate(ctx, nil, d.schema, written.Object, nil, celconfig.RuntimeCELCostBudget)
	}
	for _, err := range errs {
		problems = append(problems, source.Problemf(err.Field, "%s", strings.TrimPrefix(err.Error(), "<nil>: ")))
	}
	return problems
}
