package manifest

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/util/workqueue"
)

// File is what a file holds. A problem in one object does not hide the next.
type File struct {
	Name     string
	Objects  []*Object
	Problems []*Problem
	// Other is set if nothing in the file looks meant for a cluster, as in a chart's values.yaml.
	Other bool
}

// Read reads YAML or JSON in any encoding that has a byte order mark, or else UTF-8.
func Read(name string, data []byte) *File {
	documents, problem := split(data)
	parts := make([]part, len(documents))
	var aliasBytes atomic.Int64
	inParallel(len(documents), func(i int) {
		if aliasBytes.Load() <= MaxAliasBytes {
			parts[i].read(documents[i])
			aliasBytes.Add(int64(parts[i].aliasBytes))
		}
	})
	if aliasBytes.Load() > MaxAliasBytes {
		problem = problemf(0, CauseUnread, "aliases expand to more than the limit of %d MiB for a file", MaxAliasBytes>>20)
	}
	if problem != nil {
		parts = []part{{problems: []*Problem{problem}, meant: true}}
	}

	file := &File{Name: name, Other: true}
	templated := false
	for _, p := range parts {
		file.Other = file.Other && !p.meant
		for _, object := range p.objects {
			object.File, file.Objects = name, append(file.Objects, object)
		}
		for _, problem := range p.problems {
			if isTemplate := problem.Cause == CauseTemplate; !isTemplate || !templated { // once says it all
				problem.File, file.Problems = name, append(file.Problems, problem)
				templated = templated || isTemplate
			}
		}
	}
	return file
}

func inParallel(count int, do func(int)) {
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), count, do)
}

// part is what one document holds.
type part struct {
	objects  []*Object
	problems []*Problem
	// meant is set if it looks meant for a cluster, however broken.
	meant      bool
	aliasBytes int
}

func (p *part) read(d document) {
	roots, problem := d.parse()
	if problem != nil {
		lower := bytes.ToLower(d.text)
		p.problems, p.meant = []*Problem{problem}, bytes.Contains(lower, []byte("kind")) && bytes.Contains(lower, []byte("apiversion"))
	}
	for _, root := range roots {
		if root.Tag == nullTag {
			continue
		}
		// Converting it whole first bounds the depth and the aliases for all that follows.
		whole := &converter{firstLine: d.line}
		whole.convert(root)
		p.aliasBytes += whole.aliasBytes
		if whole.problem != nil && whole.problem.Cause == CauseUnread {
			p.problems, p.meant = append(p.problems, whole.problem), p.meant || resemblesObject(root)
			continue
		}
		p.add(d, root, whole, d.itemsOf, 0)
	}
}

// add takes an object, a List or a bare sequence of objects. Items of a typed List, such as a PodList, may have no kind.
func (p *part) add(d document, node *yaml.Node, converted *converter, list Header, depth int) {
	header, items := headerOf(node), lookUp(node, "items")
	if header.APIVersion == "" && header.Kind == "" && list.Kind != "List" && node.Kind == yaml.MappingNode {
		header.APIVersion, header.Kind = list.APIVersion, strings.TrimSuffix(list.Kind, "List")
	}
	switch {
	case depth > MaxDepth: // only an item that is an alias of its own list gets here
		p.problems = append(p.problems, tooDeep(d.line+node.Line-1))
		return
	case depth == 0 && node.Kind == yaml.SequenceNode && (d.itemsOf.Kind != "" || slices.ContainsFunc(node.Content, resemblesObject)):
		p.addItems(d, node, list, depth, converted.problem == nil)
		return
	case header.isList() && items != nil && (items.Kind == yaml.SequenceNode || items.Tag == nullTag):
		if problem := converted.problem; problem != nil && converted.problemDepth <= 1 {
			p.problems = append(p.problems, problem)
		}
		p.meant = true
		p.addItems(d, items, header, depth, converted.problem == nil)
		return
	}

	line, complete := d.line+node.Line-1, header.APIVersion != "" && header.Kind != ""
	p.meant = p.meant || complete || resemblesObject(node)
	switch {
	case converted.problem != nil:
		converted.problem.Object = header
		p.problems = append(p.problems, converted.problem)
	case !complete:
		p.problems = append(p.problems, problemf(line, CauseSchema, "apiVersion and kind are required; check their spelling and indentation"))
	default:
		p.objects = append(p.objects, &Object{
			Header: header, Line: line, Template: d.template(), data: bytes.Clone(converted.data), fields: slices.Clone(converted.fields),
		})
	}
}

// addItems is told whether the items' aliases have been counted, as they are unless a fault cut that short.
func (p *part) addItems(d document, items *yaml.Node, list Header, depth int, counted bool) {
	for _, item := range items.Content {
		converted := &converter{firstLine: d.line}
		converted.convert(item)
		if !counted {
			p.aliasBytes += converted.aliasBytes
		}
		if p.aliasBytes > MaxAliasBytes {
			return
		}
		if converted.problem != nil && converted.problem.Cause == CauseUnread { // a fault before it had hidden this one
			p.problems = append(p.problems, converted.problem)
			continue
		}
		p.add(d, cmp.Or(item.Alias, item), converted, list, depth+1)
	}
}

func headerOf(node *yaml.Node) Header {
	text := func(node *yaml.Node, key string) string {
		if value := lookUp(node, key); value != nil && value.Tag != nullTag {
			return value.Value
		}
		return ""
	}
	header := Header{APIVersion: text(node, "apiVersion"), Kind: text(node, "kind")}
	if metadata := lookUp(node, "metadata"); metadata != nil {
		header.Namespace, header.Name = text(metadata, "namespace"), cmp.Or(text(metadata, "name"), text(metadata, "generateName"))
	}
	return header
}

// lookUp returns the value of a key, or nil.
func lookUp(mapping *yaml.Node, key string) *yaml.Node {
	if mapping.Kind != yaml.MappingNode {
		return nil
	}
	for _, m := range (&converter{}).members(mapping, 0, false) {
		if m.key == key {
			return cmp.Or(m.value.Alias, m.value)
		}
	}
	return nil
}

// resemblesObject holds for a mapping with two of an object's usual keys. Chart.yaml and values.yaml may have one.
func resemblesObject(node *yaml.Node) bool {
	count := 0
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		switch strings.ToLower(node.Content[i].Value) {
		case "apiversion", "kind", "metadata":
			count++
		}
	}
	return count >= 2
}
