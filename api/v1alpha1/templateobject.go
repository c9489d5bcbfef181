package v1alpha1

import (
	"encoding/json"
	"maps"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// TemplateObject is any Kubernetes object. It is not an embedded resource, since the API server would then refuse
// a placeholder in a label.
//
// +kubebuilder:pruning:PreserveUnknownFields
type TemplateObject struct {
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9][-a-z0-9.]*/)?[a-z][a-z0-9]*$`
	APIVersion string `json:"apiVersion"`
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Z][A-Za-z0-9]*$`
	Kind     string           `json:"kind"`
	Metadata TemplateMetadata `json:"metadata"`
	// Body holds all other fields.
	Body map[string]json.RawMessage `json:"-"`
}

// TemplateMetadata is the part of an object's metadata that a template can set.
type TemplateMetadata struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == '$(NAMESPACE)'",message="a template cannot reach another namespace: leave this out"
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// MarshalJSON writes Body beside the typed fields.
func (o TemplateObject) MarshalJSON() ([]byte, error) {
	type head TemplateObject
	data, err := json.Marshal(head(o))
	if err != nil {
		return nil, err
	}
	fields := map[string]json.RawMessage{}
	maps.Copy(fields, o.Body)
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// UnmarshalJSON keeps in Body what has no typed field.
func (o *TemplateObject) UnmarshalJSON(data []byte) error {
	type head TemplateObject
	*o = TemplateObject{}
	if err := kjson.Unmarshal(data, (*head)(o)); err != nil {
		return err
	}
	if err := json.Unmarshal(data, &o.Body); err != nil {
		return err
	}
	delete(o.Body, "apiVersion")
	delete(o.Body, "kind")
	delete(o.Body, "metadata")
	return nil
}
