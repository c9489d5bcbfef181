package prepare

import (
	"embed"
	"errors"
	"fmt"
	"math/bits"
	"path"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"unicode"

	"github.com/kballard/go-shellquote"
	"sigs.k8s.io/yaml"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/bootstrap/machine"
	"bulkhead.dev/bulkhead/internal/userns"
)

//go:embed script.sh.tmpl
var scriptText string

var scriptTemplate = template.Must(template.New("script").Funcs(template.FuncMap{
	"quote": func(word string) string { return shellquote.Join(word) },
	"join":  strings.Join,
}).Parse(scriptText))

// flagFiles are where kubeadm's packages keep kubelet's flags.
var flagFiles = []string{"/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet", "/etc/sysconfig/kubelet"}

// script is what the template is filled with.
type script struct {
	*Plan
	// Write are the settings to put in Config.
	Write  Request
	Config userns.File

	ConfigDir, PodsDir string
	SettingsFirst      bool

	// The script refuses a node whose Sources have another idsPerPod, or a number above MostPods after the pattern.
	Sources, KnownIDsPerPod []string
	MaxPodsPattern          string
	MostPods                uint64
}

// NewNode is a machine of which nothing is known.
func NewNode(options userns.Options) (machine.Machine, *userns.Node) {
	m := machine.Machine{Files: embed.FS{}}
	n := userns.Read(m, options)
	n.Passwd.Absent = false
	return m, n
}

// Script returns a shell script that prepares new nodes like this one, where there is no bulkhead. It can't search
// for a safe order, so it does only a first set-up, and refuses a node that it was not made for. With a refusal in the
// plan there is no script.
func Script(m machine.Machine, like *userns.Node, request Request) (*Plan, string, error) {
	n := *like
	n.Records, n.RecordsErr, n.Getsubids = nil, nil, "getsubids" // the script looks for itself
	p, err := New(m, &n, request)
	if err != nil || p.Refusal != nil {
		return p, "", err
	}
	k := n.Kubelet
	s := script{Plan: p, Write: p.start.settingsToChange(Request{p.IDsPerPod, p.MaxPods}), ConfigDir: k.ConfigDir, PodsDir: path.Join(k.RootDir, "pods")}
	if p.IDsPerPod != v1alpha1.DefaultIDsPerPod {
		s.Write.IDsPerPod = p.IDsPerPod
	}
	s.Config = settingsFile(k, settingsChange{Request: s.Write}).File
	if s.Sources = flagFiles; len(k.Files) > 0 {
		s.Sources = append([]string{k.Files[0].Path}, flagFiles...)
	}
	if p.Refusal = s.order(); p.Refusal != nil {
		return p, "", nil
	}
	var text strings.Builder
	if err := scriptTemplate.Execute(&text, s); err != nil {
		return nil, "", err
	}
	if paths := s.Config.Path + s.ConfigDir + s.PodsDir + s.Sources[0]; strings.ContainsFunc(paths, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return nil, "", errors.New("a path in kubelet's flags has a control character")
	}
	return p, text.String(), nil
}

// order puts the user last where the default range suits the new settings. Otherwise the new range must suit the old.
func (s *script) order() *Refusal {
	const instead = "run bulkhead node prepare on the image, or on each node"
	before := uint64(s.start.Kubelet.IDsPerPod.Value)
	s.SettingsFirst = bits.OnesCount64(uint64(s.IDsPerPod)) == 1
	switch {
	case !s.start.UsesDefaultRange() && slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Path == userns.SubUIDPath || step.Path == userns.SubGIDPath }):
		return refusef(instead, "the user kubelet exists, and a script can't change its range safely")
	case !s.SettingsFirst && (before == 0 || s.Range.First%before != 0 || s.Range.Count%before != 0):
		return refusef(instead, "a script can't go from idsPerPod %d to %d safely", before, s.IDsPerPod)
	case s.Write != Request{} && strings.HasPrefix(strings.TrimSpace(string(s.Config.Content)), "{"):
		return refusef("give --kubelet-config-dir, or "+instead, "a script can't edit %s, which is JSON", s.Config.Path)
	}
	for _, ids := range []uint64{v1alpha1.DefaultIDsPerPod, before, uint64(s.IDsPerPod)} {
		if text := strconv.FormatUint(ids, 10); !slices.Contains(s.KnownIDsPerPod, text) {
			s.KnownIDsPerPod = append(s.KnownIDsPerPod, text)
		}
	}
	s.MaxPodsPattern, s.MostPods = "maxPods|--max-pods", s.Range.Count/uint64(s.IDsPerPod)
	if s.Write.MaxPods != 0 && s.SettingsFirst { // a file's value is gone before the range counts; a flag's is not
		s.MaxPodsPattern = "--max-pods"
	}
	return nil
}

// CloudInit wraps a script as user data. A failure ends runcmd, so that a node does not go on to join.
func CloudInit(script string) (string, error) {
	const name = "/var/lib/bulkhead/prepare-node.sh"
	type file struct {
		Path        string `json:"path"`
		Permissions string `json:"permissions"`
		Content     string `json:"content"`
	}
	text, err := yaml.Marshal(struct {
		Files    []file   `json:"write_files"`
		Commands []string `json:"runcmd"`
	}{
		[]file{{name, "0700", script}},
		[]string{
			"command -v getsubids || { apt-get update && apt-get install -y uidmap; } || dnf install -y /usr/bin/getsubids",
			"sh " + name + " || exit",
			"if systemctl is-active --quiet kubelet; then " + userns.RestartKubelet + "; fi",
		},
	})
	return fmt.Sprintf("#cloud-config\n%s", text), err
}
