package prepare

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/bootstrap/effective"
	"bulkhead.dev/bulkhead/internal/userns"
)

const dropInName = "99-bulkhead.conf"

func writeSettings(j *journey, g goal) error { return j.set(g.Request) }

// writeSmallestSettings suit the old range, the new one and the default.
func writeSmallestSettings(j *journey, g goal) error {
	return j.set(Request{v1alpha1.DefaultIDsPerPod, min(g.MaxPods, j.Kubelet.MaxPods.Value)})
}

// settingsToChange leaves out what kubelet has already, so that a value which others manage stays theirs.
func (s state) settingsToChange(want Request) Request {
	has := func(setting userns.Setting, value, asked int64) bool {
		assumed := s.Kubelet.Unconfigured() && setting.Source == effective.Default
		return setting.Value == value && (!assumed || asked == 0)
	}
	if has(s.Kubelet.IDsPerPod, want.IDsPerPod, s.asked.IDsPerPod) {
		want.IDsPerPod = 0
	}
	if has(s.Kubelet.MaxPods, want.MaxPods, s.asked.MaxPods) {
		want.MaxPods = 0
	}
	return want
}

// set changes both settings in one file, and so at once.
func (j *journey) set(want Request) error {
	change := j.settingsToChange(want)
	if change == (Request{}) {
		return nil
	}
	return j.writeConfig(settingsChange{Request: change})
}

// settingsChange holds the settings to write. What is zero stays as it is.
type settingsChange struct {
	Request
	endpoint string
}

func (c settingsChange) String() string {
	if c.endpoint != "" {
		return userns.EndpointField + " to " + c.endpoint
	}
	return c.Request.String()
}

func (j *journey) writeConfig(change settingsChange) error {
	k := &j.Kubelet
	file := settingsFile(*k, change)
	content, err := editConfig(file.Content, change)
	if err != nil {
		return fmt.Errorf("can't set %s in %s: %w", change, file.Path, err)
	}
	file.Content, file.Absent = content, false

	k.Files = slices.Clone(k.Files)
	if at := slices.IndexFunc(k.Files, func(other userns.ConfigFile) bool { return other.Path == file.Path }); at >= 0 {
		k.Files[at] = file
	} else {
		k.Files = append(k.Files, file)
	}
	if change.IDsPerPod != 0 {
		k.IDsPerPod = userns.Setting{Value: change.IDsPerPod, Source: file.Path}
	}
	if change.MaxPods != 0 {
		k.MaxPods = userns.Setting{Value: change.MaxPods, Source: file.Path}
	}
	j.took(Step{file.Path, "set " + change.String(), content})
	return nil
}

// settingsFile prefers a drop-in of our own, which outlives an installer's rewriting the main file. A later one that
// has a say in the settings would override it, and is edited instead.
func settingsFile(k userns.Kubelet, change settingsChange) userns.ConfigFile {
	switch {
	case k.ConfigDir != "":
	case len(k.Files) > 0:
		return k.Files[0]
	default: // obstacle lets this through only with nothing to change
		return userns.ConfigFile{File: userns.File{Path: userns.KubeadmConfigPath, Absent: true}}
	}
	ours := path.Join(k.ConfigDir, dropInName)
	for _, file := range slices.Backward(k.Files) {
		beneath, isDropIn := strings.CutPrefix(file.Path, strings.TrimSuffix(k.ConfigDir, "/")+"/")
		top, _, _ := strings.Cut(beneath, "/") // kubelet walks the tree in order of names
		if file.Path == ours || isDropIn && path.Ext(file.Path) == ".conf" && top > dropInName && mentions(file.Content, change) {
			return file
		}
	}
	return userns.ConfigFile{File: userns.File{Path: ours, Absent: true}}
}

// String names the settings that are not zero.
func (r Request) String() string {
	var settings []string
	if r.IDsPerPod != 0 {
		settings = append(settings, fmt.Sprintf("%s to %d", userns.IDsPerPodField, r.IDsPerPod))
	}
	if r.MaxPods != 0 {
		settings = append(settings, fmt.Sprintf("%s to %d", userns.MaxPodsField, r.MaxPods))
	}
	return strings.Join(settings, " and ")
}
