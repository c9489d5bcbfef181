package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"
)

// maxProblems bounds what is said of one object.
const maxProblems = 20

// Decode fills in a Go type as strictly as the API server does, and returns each field that does not fit it.
func (o *Object) Decode(into runtime.Object) []*Problem {
	unknown, err := kjson.UnmarshalStrict(o.data, into, kjson.DisallowUnknownFields)
	into.GetObjectKind().SetGroupVersionKind(o.GroupVersionKind())
	if err == nil && len(unknown) == 0 {
		return nil
	}
	// The decoder stops at the first wrong value, and often cannot say where that is.
	if problems := o.Misfits("", o.Unstructured().Object, into); len(problems) > 0 {
		return problems
	}
	return []*Problem{o.Problemf("", "%v", append(unknown, err)[0])}
}

// Misfits returns what does not fit the type of example in a value, which is the object's at a path.
func (o *Object) Misfits(path string, value, example any) []*Problem {
	m := &misfits{Object: o}
	m.find(path, value, reflect.TypeOf(example))
	slices.SortStableFunc(m.problems, func(a, b *Problem) int { return cmp.Compare(a.Line, b.Line) })
	return m.problems
}

type misfits struct {
	*Object
	problems []*Problem
}

func (m *misfits) addf(path, format string, args ...any) {
	if len(m.problems) < maxProblems {
		m.problems = append(m.problems, m.Problemf(path, format, args...))
	}
}

func (m *misfits) find(path string, value any, t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	members, isMapping := value.(map[string]any)
	elements, isList := value.([]any)
	plain := !reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
	switch {
	case len(m.problems) == maxProblems:
	case plain && isMapping && t.Kind() == reflect.Struct:
		known := fieldsOf(t)
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if inner := strings.TrimPrefix(path+"."+key, "."); known[key] != nil {
				m.find(inner, members[key], known[key])
			} else if len(m.problems) < maxProblems {
				m.addf(inner, "unknown field %s; %s", inner, Suggest(key, slices.Collect(maps.Keys(known)), "remove it, or check its indentation"))
			}
		}
	case plain && isMapping && t.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(members)) {
			m.find(path+"["+key+"]", members[key], t.Elem())
		}
	case plain && isList && t.Kind() == reflect.Slice:
		for i, element := range elements {
			m.find(fmt.Sprintf("%s[%d]", path, i), element, t.Elem())
		}
	default:
		data, _ := json.Marshal(value) // it came from JSON
		if err := kjson.UnmarshalCaseSensitivePreserveInts(data, reflect.New(t).Interface()); err != nil {
			if wanted := describe(t, plain, isMapping || isList); wanted != "" {
				m.addf(path, "%s is %.60s, but must be %s", path, data, wanted)
			} else {
				m.addf(path, "%s cannot be %.60s: %v", path, data, err)
			}
		}
	}
}

// describe says what a type takes, or nothing where only its own decoder knows.
func describe(t reflect.Type, plain, gotCollection bool) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[resource.Quantity]():
		return "a quantity, such as 500m or 128Mi"
	case !plain:
		return ""
	case kind == reflect.String && gotCollection:
		return "a string"
	case kind == reflect.String:
		return "a string; put it in quotes"
	case kind == reflect.Bool:
		return "true or false, without quotes"
	case kind == reflect.Struct || kind == reflect.Map:
		return "a mapping of keys to values"
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return "base64"
	case kind == reflect.Slice:
		return "a list; start each item with -"
	case t.ConvertibleTo(reflect.TypeFor[int64]()):
		return fmt.Sprintf("a whole number of up to %d bits, without quotes", t.Bits())
	}
	return ""
}

func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for f := range t.Fields() {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case name == "" && f.Anonymous && f.Type.Kind() == reflect.Struct:
			maps.Copy(fields, fieldsOf(f.Type))
		case name != "-" && f.IsExported():
			fields[cmp.Or(name, f.Name)] = f.Type
		}
	}
	return fields
}

// Suggest asks whether the known name closest to a wrong one was meant, or else gives the fallback.
func Suggest(wrong string, known []string, fallback string) string {
	const longestName = 253
	best, least := "", min(len(wrong)/3, 3)+1
	for _, name := range slices.Sorted(slices.Values(known)) {
		if len(wrong) > longestName {
			break
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(wrong), strings.ToLower(name)); distance < least {
			best, least = name, distance
		}
	}
	if best == "" {
		return fallback
	}
	return "did you mean " + best + "?"
}
