package effective

import (
	"fmt"
	"io/fs"
	"path"

	"bulkhead.dev/bulkhead/internal/bootstrap/machine"
)

const kubeletKind = "KubeletConfiguration"

// withoutConfigFile is how kubelet starts when it has no --config: wide open, unlike with an empty file.
var withoutConfigFile = document{
	source: "default without --config",
	fields: map[string]any{
		"authentication": map[string]any{
			"anonymous": map[string]any{"enabled": true},
			"webhook":   map[string]any{"enabled": false},
		},
		"authorization": map[string]any{"mode": "AlwaysAllow"},
		"readOnlyPort":  int64(10255),
		"evictionHard":  map[string]any{},
	},
}

func (c *Config) kubeletDocuments() []document {
	documents := c.documentsNamedBy("config", kubeletKind)
	if len(documents) == 0 {
		documents = []document{withoutConfigFile}
	} else {
		documents[0].dir = path.Dir(documents[0].source)
		// evictionHard is the only map that has a default.
		documents[0].addsToDefaults = documents[0].fields["mergeDefaultEvictionSettings"] == true
	}
	dropIns := c.written("config-dir")
	if dropIns.Err != nil {
		return append(documents, document{err: dropIns.Err})
	}
	for _, dir := range c.Paths(dropIns) {
		documents = append(documents, c.dropIns(dir)...)
	}
	return documents
}

// dropIns returns the .conf files beneath a directory, in kubelet's order.
func (c *Config) dropIns(dir string) []document {
	var documents []document
	err := fs.WalkDir(c.machine.Files, machine.Relative(dir), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path.Ext(name) == ".conf" {
			dropIn := c.readDocument("/"+name, kubeletKind)
			dropIn.addsToDefaults = true
			documents = append(documents, dropIn)
		}
		return err
	})
	if err != nil {
		return []document{{err: fmt.Errorf("--config-dir %s: %w", dir, err)}}
	}
	return documents
}
