package effective

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/bootstrap/schema"
)

// A document is a configuration file. It stays untyped, since rules reach its fields by name.
type document struct {
	source   string
	fields   map[string]any
	err      error
	modified time.Time
	// addsToDefaults marks a file whose maps add to a default map, and do not replace it.
	addsToDefaults bool
	// dir is what its relative paths are relative to, unless that is the working directory.
	dir string
}

// readYAML decodes a file's first document as the components do: keys are case-sensitive, the last of two wins, and
// unknown ones are ignored.
func (c *Config) readYAML(name string, into any) error {
	text, err := c.machine.ReadText(name)
	if err != nil {
		return err
	}
	if text, err = yaml.YAMLToJSON(text); err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (c *Config) readDocument(name, kind string) document {
	d := document{source: name}
	if d.err = c.readYAML(name, &d.fields); d.err == nil && kind != "" && d.fields["kind"] != kind {
		d.err = fmt.Errorf("%s: its kind is not %s", name, kind)
	}
	if info, err := c.machine.Stat(name); err == nil {
		d.modified = info.ModTime()
	}
	return d
}

// documentsNamedBy returns the file that a flag names, if it names one.
func (c *Config) documentsNamedBy(flag, kind string) []document {
	value := c.written(flag)
	if setting, _ := schema.Find(c.Component, flag); c.Component == v1alpha1.Etcd && value.Source == Default && c.EnvErr == nil {
		value = c.applyEtcdVariable(value, setting)
	}
	switch {
	case value.Err != nil:
		return []document{{err: value.Err}}
	case len(value.Items) == 0:
		return nil
	}
	return []document{c.readDocument(c.Paths(value)[0], kind)}
}

// apply merges the document over a value, as a JSON merge patch would.
func (d document) apply(below Value, setting schema.Setting) Value {
	if d.err != nil {
		return Value{Err: d.err}
	}
	byDefault := Value{Items: setting.Default, Source: Default, Stale: below.Stale}
	var node any = d.fields
	for key := range strings.SplitSeq(setting.Field, ".") {
		fields, isObject := node.(map[string]any)
		if !isObject {
			return Value{Err: fmt.Errorf("%s: %s: what should hold %s is not a mapping", d.source, setting.Field, key)}
		}
		var present bool
		if node, present = fields[key]; !present {
			return below
		}
		if node == nil {
			return byDefault
		}
	}

	value := parse(setting, flagText(node, setting.Type), d.source)
	value.Stale, value.dir = below.Stale, d.dir
	switch {
	case value.Err != nil:
		return value
	case setting.Type == schema.Map:
		if below.Source != Default || d.addsToDefaults {
			value.Items, value.Err = slices.Concat(below.Items, value.Items), below.Err
		}
		value.Items = slices.DeleteFunc(lastOfEachKey(value.Items), func(member string) bool { return strings.HasSuffix(member, "=") })
	case setting.ZeroIsDefault && setting.Type != schema.List && slices.Contains([]string{"", "0", "0s"}, value.Text()):
		return byDefault
	}
	return value
}

// flagText writes a JSON value as it would be written after a flag. A null is empty.
func flagText(node any, t schema.Type) string {
	var members []string
	switch node := node.(type) {
	case nil:
	case []any:
		for _, member := range node {
			members = append(members, flagText(member, schema.String))
		}
	case map[string]any:
		for key, member := range node {
			members = append(members, key+"="+flagText(member, schema.String))
		}
	case int64:
		if t == schema.Duration {
			return time.Duration(node).String()
		}
		return fmt.Sprint(node)
	default:
		return fmt.Sprint(node)
	}
	return strings.Join(members, ",")
}
