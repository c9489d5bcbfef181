// Package manifest reads Kubernetes objects from files.
package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"bulkhead.dev/bulkhead/internal/scheme"
)

// Text returns a file's content as UTF-8 with Unix line ends, however it was saved.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}

// Parse reads the documents of a YAML or JSON file. The name is for errors.
func Parse(name string, data []byte) ([]*unstructured.Unstructured, error) {
	text, err := Text(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var objects []*unstructured.Unstructured
	reader := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for number := 1; ; number++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		object := &unstructured.Unstructured{}
		if err == nil {
			err = yaml.UnmarshalStrict(document, &object.Object)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: document %d: %w", name, number, err)
		case len(object.Object) == 0:
		case object.GetAPIVersion() == "" || object.GetKind() == "":
			return nil, fmt.Errorf("%s: document %d: apiVersion and kind are required", name, number)
		default:
			objects = append(objects, object)
		}
	}
}

// ParseFS reads every .yaml file in a file system, in lexical order.
func ParseFS(files fs.FS) ([]*unstructured.Unstructured, error) {
	var all []*unstructured.Unstructured
	err := fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".yaml" {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		objects, err := Parse(name, data)
		all = append(all, objects...)
		return err
	})
	return all, err
}

// Typed converts an object to its Go type, refusing fields that the type lacks.
func Typed(object *unstructured.Unstructured) (runtime.Object, error) {
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return typed, nil
}
