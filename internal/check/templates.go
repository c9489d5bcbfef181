package check

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/intree"
	"bulkhead.dev/bulkhead/internal/manifest"
	"bulkhead.dev/bulkhead/internal/offline"
	"bulkhead.dev/bulkhead/internal/scheme"
	"bulkhead.dev/bulkhead/internal/template"
)

func (c *checker) checkNamespaceTemplate(s *subject, object *v1alpha1.NamespaceTemplate) {
	_, err := template.ForNamespaces(object.Name, object.Spec, c.cluster.TemplateScope)
	c.checkTemplate(s, err)
}

func (c *checker) checkClusterTemplate(s *subject, object *v1alpha1.ClusterTemplate) {
	_, err := template.ForCluster(object.Name, object.Spec, c.cluster.TemplateScope)
	c.checkTemplate(s, err)
}

var specPath = regexp.MustCompile(`spec\.[^:]*`)

// checkTemplate also holds each object to its type, which on a cluster shows only once the template is applied.
func (c *checker) checkTemplate(s *subject, broken error) {
	const rule = string(manifest.CauseSchema)
	if broken != nil {
		message := strings.TrimPrefix(broken.Error(), s.Kind+"/"+s.Name+": ")
		s.addf(Error, rule, specPath.FindString(message), "%s", message)
	}
	objects, _, _ := unstructured.NestedSlice(s.Unstructured().Object, "spec", "objects")
	for i, element := range objects {
		fields, _ := element.(map[string]any)
		path, kind := fmt.Sprintf("spec.objects[%d]", i), (&unstructured.Unstructured{Object: fields}).GroupVersionKind()
		typed, err := scheme.Scheme.New(kind)
		switch reason := offline.Unserved(kind); {
		case reason != "":
			s.addf(Error, rule, path+".kind", "%s", reason)
		case err == nil:
			s.addProblems(s.Misfits(path, fields, typed))
		case c.cluster.Scope(kind) == "":
			s.addf(Unknown, intree.RuleNotInFiles, path+".kind", "the CRD of %s is in none of the files, and the object waits until the cluster has it; add it to the config", kind.GroupKind())
		}
	}
}
