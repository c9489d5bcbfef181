package userns

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// What kubelet's configuration files must call themselves.
const (
	ConfigAPIVersion = "kubelet.config.k8s.io/v1beta1"
	ConfigKind       = "KubeletConfiguration"
)

// ConfigFile is kubelet's configuration file, or a drop-in.
type ConfigFile struct {
	File
	// refusal says why kubelet exits on reading it.
	refusal error
	// misspelt are fields that kubelet ignores, though they look like those that matter here.
	misspelt []string
}

// parseConfigFile holds the file to kubelet's types, which the effective values are more lenient about.
func parseConfigFile(f File) ConfigFile {
	file := ConfigFile{File: f}
	if f.Absent || f.Err != nil {
		return file
	}
	var typed struct {
		APIVersion     string `json:"apiVersion"`
		Kind           string `json:"kind"`
		MaxPods        int32  `json:"maxPods"`
		UserNamespaces struct {
			IDsPerPod int64 `json:"idsPerPod"`
		} `json:"userNamespaces"`
	}
	var fields map[string]any
	text, err := yaml.YAMLToJSON(f.Content)
	for _, into := range []any{&fields, &typed} {
		if err == nil {
			err = json.UnmarshalCaseSensitivePreserveInts(text, into)
		}
	}
	switch {
	case err != nil:
		file.refusal = fmt.Errorf("%s: %w", f.Path, err)
	case typed.APIVersion != ConfigAPIVersion || typed.Kind != ConfigKind:
		file.refusal = fmt.Errorf("%s lacks apiVersion: %s or kind: %s", f.Path, ConfigAPIVersion, ConfigKind)
	}
	file.misspelt = misspeltFields(fields)
	return file
}

func misspeltFields(fields map[string]any) []string {
	var misspelt []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		folded := strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(name))
		switch {
		case name == "userNamespaces":
			nested, _ := fields[name].(map[string]any)
			for _, inner := range slices.Sorted(maps.Keys(nested)) {
				if inner != "idsPerPod" && strings.Contains(strings.ToLower(inner), "id") {
					misspelt = append(misspelt, name+"."+inner)
				}
			}
		case name == MaxPodsField:
		case strings.HasPrefix(folded, "usernamespace") || folded == "idsperpod" || folded == "maxpods":
			misspelt = append(misspelt, name)
		}
	}
	return misspelt
}
