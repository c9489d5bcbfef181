package install

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"text/template"

	"github.com/google/go-containerregistry/pkg/name"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	"bulkhead.dev/bulkhead/charts"
	"bulkhead.dev/bulkhead/internal/manifest"
)

// Options are the chart's values that the command line sets.
type Options struct {
	// Image is Bulkhead's container image. Without one, neither the controller nor the agent is installed.
	Image string
	// PullSecrets name Secrets in Bulkhead's namespace.
	PullSecrets []string
	NoAgent     bool
}

// CRDs returns the definitions of Bulkhead's kinds.
func CRDs() []*unstructured.Unstructured {
	dir, err := fs.Sub(charts.Files, "bulkhead/crds")
	utilruntime.Must(err)
	objects, err := manifest.ParseFS(dir)
	utilruntime.Must(err)
	return objects
}

// Objects renders the chart as Helm would, in the order to apply it. None of it bears on a workload.
func Objects(options Options) ([]*unstructured.Unstructured, error) {
	values, err := options.values()
	if err != nil {
		return nil, err
	}
	files, err := fs.Glob(charts.Files, "bulkhead/templates/*.yaml")
	if err != nil {
		return nil, err
	}
	objects := CRDs()
	for _, file := range files {
		parsed, err := template.New(path.Base(file)).Funcs(template.FuncMap{"toJson": toJSON}).Option("missingkey=error").ParseFS(charts.Files, file)
		if err != nil {
			return nil, err
		}
		var text bytes.Buffer
		if err := parsed.Execute(&text, map[string]any{"Values": values}); err != nil {
			return nil, err
		}
		rendered, err := manifest.Parse(file, text.Bytes())
		if err != nil {
			return nil, err
		}
		objects = append(objects, rendered...)
	}
	return objects, nil
}

// values has Helm's shape, since the templates name them by their keys.
func (o Options) values() (map[string]any, error) {
	if _, err := name.ParseReference(o.Image); err != nil && o.Image != "" {
		return nil, fmt.Errorf("%q is not an image's name, such as REGISTRY/bulkhead:TAG", o.Image)
	}
	defaults, err := charts.Files.ReadFile("bulkhead/values.yaml")
	if err != nil {
		return nil, err
	}
	var values map[string]any
	if err := yaml.Unmarshal(defaults, &values); err != nil {
		return nil, err
	}
	var secrets []map[string]string
	for _, secret := range o.PullSecrets {
		secrets = append(secrets, map[string]string{"name": secret})
	}
	values["image"], values["imagePullSecrets"] = o.Image, secrets
	return values, unstructured.SetNestedField(values, !o.NoAgent, "agent", "enabled")
}

func toJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}
