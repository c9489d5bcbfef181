package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// Header says which object something is.
type Header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	// Name is the generateName of an object that has only that.
	Name string `json:"name"`
}

// GroupVersionKind returns the object's type.
func (h Header) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(h.APIVersion, h.Kind)
}

func (h Header) String() string {
	if h.Namespace == "" {
		return strings.TrimSpace(h.Kind + " " + h.Name)
	}
	return h.Kind + " " + h.Namespace + "/" + h.Name
}

func (h Header) isList() bool { return strings.HasSuffix(h.Kind, "List") }

// Object is an object as it was written, kept as JSON so that many fit in memory.
type Object struct {
	Header
	File string
	Line int
	// Template is the chart's file, for the output of helm template.
	Template string

	data []byte
	// fields has the object itself, then each of its members and elements, depth first.
	fields []field
}

type field struct {
	// offset is where it starts in the JSON: at its key, if it has one.
	offset int32
	line   int32
	// next is the index of the first field that is not inside this one.
	next int32
}

// Unstructured returns a new copy of the object.
func (o *Object) Unstructured() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	utilruntime.Must(kjson.Unmarshal(o.data, &object.Object))
	object.SetAPIVersion(o.APIVersion)
	object.SetKind(o.Kind)
	return object
}

// Locate returns the line of a field such as spec.containers[0].image or metadata.labels[a.b/c], and whether the object
// has it. If not, the line is that of the closest field that would hold it.
func (o *Object) Locate(path string) (line int, found bool) {
	index, value := 0, o.data
	for rest := "." + path; rest != "" && rest != "."; {
		best, bestValue, longest := 0, value, 0
		for child := range o.children(index, value) {
			for _, step := range []string{"." + child.key, "[" + child.key + "]"} {
				after, starts := strings.CutPrefix(rest, step)
				if starts && len(step) > longest && (after == "" || after[0] == '.' || after[0] == '[') {
					best, bestValue, longest = child.index, child.value, len(step)
				}
			}
		}
		if longest == 0 {
			return int(o.fields[index].line), false
		}
		index, value, rest = best, bestValue, rest[longest:]
	}
	return int(o.fields[index].line), true
}

type child struct {
	index int
	// key is the position, for an element.
	key string
	// value is the JSON from the start of its value on.
	value []byte
}

func (o *Object) children(parent int, value []byte) iter.Seq[child] {
	return func(yield func(child) bool) {
		for i, position := parent+1, 0; i < int(o.fields[parent].next); i, position = int(o.fields[i].next), position+1 {
			c := child{index: i, key: strconv.Itoa(position), value: o.data[o.fields[i].offset:]}
			if value[0] == '{' {
				c.key, c.value = cutString(c.value)
				c.value = c.value[len(":"):]
			}
			if !yield(c) {
				return
			}
		}
	}
}

// cutString decodes the JSON string at the start of data.
func cutString(data []byte) (text string, rest []byte) {
	end, escaped := 1, false
	for ; data[end] != '"'; end++ {
		if data[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	if text = string(data[1:end]); escaped {
		utilruntime.Must(json.Unmarshal(data[:end+1], &text))
	}
	return text, data[end+1:]
}

// Unrendered returns a problem for the first {{ in a string where matters says that it cannot be meant, or nil.
func (o *Object) Unrendered(matters func(path string) bool) *Problem {
	if !bytes.Contains(o.data, []byte("{{")) {
		return nil
	}
	var search func(c child, path string) *Problem
	search = func(c child, path string) *Problem {
		if c.value[0] == '"' {
			if text, _ := cutString(c.value); strings.Contains(text, "{{") && matters(path[len("."):]) {
				return o.own(unrendered(int(o.fields[c.index].line)))
			}
		}
		for inner := range o.children(c.index, c.value) {
			format := "%s[%s]"
			if c.value[0] == '{' {
				format = "%s.%s"
			}
			if problem := search(inner, fmt.Sprintf(format, path, inner.key)); problem != nil {
				return problem
			}
		}
		return nil
	}
	return search(child{value: o.data}, "")
}

// Problemf returns a problem with the schema at a field.
func (o *Object) Problemf(path, format string, args ...any) *Problem {
	line, _ := o.Locate(path)
	return o.own(problemf(line, CauseSchema, format, args...))
}

func (o *Object) own(problem *Problem) *Problem {
	problem.File, problem.Object = o.File, o.Header
	return problem
}
