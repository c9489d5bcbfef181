// Package record stores in the cluster what the controller must not forget: what is in force, and where it has written.
package record

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/digest"
	"bulkhead.dev/bulkhead/internal/managed"
	"bulkhead.dev/bulkhead/internal/plan"
)

const (
	name = "bulkhead-record"
	// The key carries the format's version.
	key = "v1.json.gz"
)

// Record is the stored state.
type Record struct {
	// Input is the last that gave a good plan. It is nil until a profile is selected.
	Input *plan.Input `json:"input,omitempty"`
	// Kinds are those of which templates have made objects that may still exist.
	Kinds []metav1.GroupVersionKind `json:"kinds,omitempty"`
	// Enforcing is set once every namespace that predates Bulkhead has had its grant written.
	Enforcing bool `json:"enforcing,omitempty"`
}

// TemplateKinds returns Kinds as the type that clients take.
func (r Record) TemplateKinds() []schema.GroupVersionKind {
	kinds := make([]schema.GroupVersionKind, len(r.Kinds))
	for i, kind := range r.Kinds {
		kinds[i] = schema.GroupVersionKind(kind)
	}
	return kinds
}

// digestAsLoaded is the same before saving and after loading, which turns what is empty into nil.
func (r Record) digestAsLoaded() string {
	var loaded Record
	text, err := json.Marshal(r)
	utilruntime.Must(errors.Join(err, json.Unmarshal(text, &loaded)))
	return digest.Of(loaded)
}

// Load reads the record, which is empty if none is stored.
func Load(ctx context.Context, reader client.Reader) (Record, error) {
	var configMap corev1.ConfigMap
	if err := reader.Get(ctx, client.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: name}, &configMap); err != nil {
		return Record{}, client.IgnoreNotFound(err)
	}
	var record Record
	unzipped, err := gzip.NewReader(bytes.NewReader(configMap.BinaryData[key]))
	if err == nil {
		err = json.NewDecoder(unzipped).Decode(&record)
	}
	if err != nil {
		return Record{}, fmt.Errorf("ConfigMap %s/%s, key %s: %w; delete it to rebuild it from the selector", v1alpha1.SystemNamespace, name, key, err)
	}
	return record, nil
}

// Save replaces the stored record.
func (r Record) Save(ctx context.Context, writer client.Writer) error {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	if err := errors.Join(json.NewEncoder(zipped).Encode(r), zipped.Close()); err != nil {
		return err
	}
	configMap := corev1ac.ConfigMap(name, v1alpha1.SystemNamespace).WithBinaryData(map[string][]byte{key: data.Bytes()})
	if err := writer.Apply(ctx, configMap, client.FieldOwner(managed.FieldManager), client.ForceOwnership); err != nil {
		return fmt.Errorf("storing the profile, its templates and the pools, which must compress to 1 MiB: %w", err)
	}
	return nil
}
