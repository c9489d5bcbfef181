package manifest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	stringTag = "!!str"
	nullTag   = "!!null"
	mergeTag  = "!!merge"
	// jsonTag marks a scalar that is JSON already. No YAML can have it.
	jsonTag = " "

	// nodeBytes is what a value counts for in the limits on aliases, besides its text.
	nodeBytes = 16
)

// converter turns a tree into JSON as kubectl does, and notes the line of each field. It stops at the first problem.
type converter struct {
	firstLine int

	data         []byte
	fields       []field
	aliasBytes   int
	problem      *Problem
	problemDepth int
}

func (c *converter) convert(root *yaml.Node) { c.field(root, root, 0, false) }

// fail takes a problem whose line counts from the document's first.
func (c *converter) fail(depth int, problem *Problem) {
	if c.problem == nil {
		problem.Line += c.firstLine - 1
		c.problem, c.problemDepth = problem, depth
	}
}

// visit accounts for a node, and reports whether to go on.
func (c *converter) visit(node *yaml.Node, depth int, aliased bool) bool {
	if aliased {
		c.aliasBytes += nodeBytes + len(node.Value)
	}
	switch {
	case depth > MaxDepth:
		c.fail(depth, tooDeep(node.Line))
	case c.aliasBytes > MaxObjectBytes:
		c.fail(depth, problemf(node.Line, CauseUnread, "aliases expand to more than the limit of %d MiB for a document", MaxObjectBytes>>20))
	}
	return c.problem == nil
}

// field writes a value, after its key if that is not the value itself.
func (c *converter) field(key, value *yaml.Node, depth int, aliased bool) {
	index := len(c.fields)
	c.fields = append(c.fields, field{offset: int32(len(c.data)), line: int32(c.firstLine + key.Line - 1)})
	if key != value {
		c.data = append(appendString(c.data, key.Value), ':')
	}
	c.value(value, depth, aliased)
	c.fields[index].next = int32(len(c.fields))
}

func (c *converter) value(node *yaml.Node, depth int, aliased bool) {
	if !c.visit(node, depth, aliased) {
		return
	}
	separate := func(i int) {
		if i > 0 {
			c.data = append(c.data, ',')
		}
	}
	switch node.Kind {
	case yaml.AliasNode:
		c.value(node.Alias, depth, true)
	case yaml.SequenceNode:
		c.data = append(c.data, '[')
		for i, element := range node.Content {
			separate(i)
			c.field(element, element, depth+1, aliased)
		}
		c.data = append(c.data, ']')
	case yaml.MappingNode:
		c.data = append(c.data, '{')
		for i, m := range c.members(node, depth, aliased) {
			separate(i)
			c.field(&yaml.Node{Value: m.key, Line: m.line}, m.value, depth+1, m.aliased)
		}
		c.data = append(c.data, '}')
	default:
		text, quoted := c.scalar(node, depth)
		if quoted {
			c.data = appendString(c.data, text)
		} else {
			c.data = append(c.data, text...)
		}
	}
}

type member struct {
	key     string
	line    int
	value   *yaml.Node
	aliased bool
	merged  bool
}

// members returns a mapping's keys. As in kubectl, and against the standard, a merge overrides the keys before it.
// It goes on past a duplicate, so that the object can still be named.
func (c *converter) members(mapping *yaml.Node, depth int, aliased bool) []member {
	members := make([]member, 0, len(mapping.Content)/2)
	places := map[string]int{}
	set := func(m member) {
		at, taken := places[m.key]
		switch {
		case !taken:
			places[m.key], members = len(members), append(members, m)
		case !m.merged && !members[at].merged:
			c.fail(depth, problemf(m.line, CauseSyntax, "duplicate key %q, first set on line %d; remove one", m.key, c.firstLine+members[at].line-1))
		default:
			members[at] = m
		}
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := cmp.Or(pair[0].Alias, pair[0]), pair[1]
		c.visit(key, depth, aliased || key != pair[0])
		switch {
		case key.Kind == yaml.MappingNode && key.Style == yaml.FlowStyle && mapping.Style == yaml.FlowStyle:
			c.fail(depth, unrendered(key.Line))
		case key.Kind != yaml.ScalarNode || key.Tag == nullTag:
			c.fail(depth, problemf(key.Line, CauseSyntax, "a key must be text; put it in quotes"))
		case pair[0].Tag == mergeTag && key.Value == "<<":
			for _, m := range c.merge(value, depth, aliased) {
				m.merged = true
				set(m)
			}
		default:
			text, _ := c.scalar(key, depth)
			set(member{key: text, line: pair[0].Line, value: value, aliased: aliased})
		}
	}
	return members
}

// merge returns the members that << brings. Of several mappings the first wins, so it comes last.
func (c *converter) merge(value *yaml.Node, depth int, aliased bool) []member {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	var members []member
	for _, source := range slices.Backward(sources) {
		mapping := cmp.Or(source.Alias, source)
		if mapping.Kind != yaml.MappingNode {
			c.fail(depth, problemf(source.Line, CauseSyntax, "<< merges a mapping or a list of them; point it at one"))
		}
		if !c.visit(mapping, depth+1, aliased || mapping != source) {
			break
		}
		members = append(members, c.members(mapping, depth+1, aliased || mapping != source)...)
	}
	return members
}

// scalar returns a value's text, and whether it is a string. Kubernetes reads YAML 1.1, in which yes and off are booleans.
func (c *converter) scalar(node *yaml.Node, depth int) (text string, quoted bool) {
	if node.Style == 0 || node.Tag == "!!bool" {
		switch node.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
			return "true", false
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
			return "false", false
		}
	}
	switch node.Tag {
	case stringTag, "!!timestamp":
		return node.Value, true
	case jsonTag:
		if _, err := strconv.ParseFloat(node.Value, 64); err == nil || node.Value == "true" || node.Value == "false" {
			return node.Value, false
		}
	case nullTag:
		return "null", false
	default:
		var value any
		if node.Decode(&value) != nil {
			break
		}
		if text, isString := value.(string); isString {
			return text, true
		}
		if encoded, err := json.Marshal(value); err == nil {
			return string(encoded), false
		}
	}
	c.fail(depth, problemf(node.Line, CauseSyntax, "%.40q is not a value that JSON has; put it in quotes", node.Value))
	return "null", false
}

func appendString(data []byte, text string) []byte {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		encoded, _ := json.Marshal(text) // no string fails
		return append(data, encoded...)
	}
	return append(append(append(data, '"'), text...), '"')
}
