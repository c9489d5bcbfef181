package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// JSON has a reader of its own, since YAML parsers refuse some of it: surrogate pairs, long keys, one value after another.

// jsonReader is a decoder that counts lines.
type jsonReader struct {
	*json.Decoder
	text         []byte
	offset, line int
}

func newJSONReader(text []byte, line int) *jsonReader {
	r := &jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: line}
	r.UseNumber()
	return r
}

// advance moves to the start of the next token.
func (r *jsonReader) advance() {
	next := len(r.text) - len(bytes.TrimLeft(r.text[r.InputOffset():], " \t\n,:"))
	r.offset, r.line = next, r.line+bytes.Count(r.text[r.offset:next], newline)
}

// discard takes any value and keeps nothing.
type discard struct{}

func (discard) UnmarshalJSON([]byte) error { return nil }

// value returns the next value unparsed.
func (r *jsonReader) value() (document, error) {
	r.advance()
	if err := r.Decode(&discard{}); err != nil {
		return document{}, err
	}
	return document{text: r.text[r.offset:r.InputOffset()], line: r.line, isJSON: true}, nil
}

// splitJSON returns the values of a document that is all JSON, or else the document.
func splitJSON(d document) []document {
	text := bytes.TrimPrefix(d.text, []byte("---"))
	if start := bytes.TrimLeft(text, " \t\n"); len(start) == 0 || (start[0] != '{' && start[0] != '[') {
		return []document{d}
	}
	if json.Valid(text) { // unlike a decoder, this needs no copy
		return []document{{text: text, line: d.line, isJSON: true}}
	}
	var values []document
	for r := newJSONReader(text, d.line); len(values) <= MaxDocuments; {
		value, err := r.value()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return []document{d}
		}
		values = append(values, value)
	}
	return values
}

// cutJSONItems returns an object without its array items, and the elements of that.
func cutJSONItems(d document) (rest document, items []document) {
	r := newJSONReader(d.text, d.line)
	if token, _ := r.Token(); token != json.Delim('{') {
		return rest, nil
	}
	for r.More() {
		if key, _ := r.Token(); key != "items" {
			if _, err := r.value(); err != nil {
				break
			}
			continue
		}
		if token, _ := r.Token(); token != json.Delim('[') {
			break
		}
		start := r.InputOffset()
		for r.More() && len(items) <= MaxDocuments {
			item, err := r.value()
			if err != nil {
				return rest, nil
			}
			items = append(items, item)
		}
		return document{text: append(d.text[:start:start], d.text[r.InputOffset():]...), isJSON: true}, items
	}
	return rest, nil
}

// node reads the next value of a text that is known to be valid, which also bounds its depth.
func (r *jsonReader) node() *yaml.Node {
	r.advance()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token, _ := r.Token(); token := token.(type) {
	case json.Delim:
		if node.Kind = yaml.SequenceNode; token == '{' {
			node.Kind = yaml.MappingNode
		}
		for r.More() {
			node.Content = append(node.Content, r.node())
		}
		_, _ = r.Token() // the closing bracket
	case string:
		node.Tag, node.Style, node.Value = stringTag, yaml.DoubleQuotedStyle, token
	case json.Number:
		node.Tag, node.Value = jsonTag, token.String()
	case bool:
		node.Tag, node.Value = jsonTag, strconv.FormatBool(token)
	default:
		node.Tag = nullTag
	}
	return node
}
