package userns

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"bulkhead.dev/bulkhead/internal/bootstrap/machine"
)

const maxUserNamespaces = "user.max_user_namespaces"

// sysctlDirs are in systemd's order of precedence.
var sysctlDirs = []string{"/etc/sysctl.d", "/run/sysctl.d", "/usr/local/lib/sysctl.d", "/usr/lib/sysctl.d", "/lib/sysctl.d"}

// Kernel is what /proc and the sysctl files say.
type Kernel struct {
	// Release is empty where no kernel runs.
	Release string
	// LimitNow is user.max_user_namespaces, and LimitAtBoot what it will be set to. Either is nil if nothing says.
	LimitNow, LimitAtBoot *Setting
	// WithoutUserNamespaces reports that they were not compiled in.
	WithoutUserNamespaces bool
}

func readKernel(m machine.Machine) Kernel {
	var k Kernel
	release, _ := m.ReadText("/proc/sys/kernel/osrelease")
	k.Release = strings.TrimSpace(string(release))
	if _, err := m.Stat("/proc/1/ns"); err == nil {
		_, err = m.Stat("/proc/1/uid_map")
		k.WithoutUserNamespaces = machine.Absent(err)
	}
	const live = "/proc/sys/user/max_user_namespaces"
	text, _ := m.ReadText(live)
	if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
		k.LimitNow = &Setting{limit, live}
	}
	for _, name := range sysctlFiles(m) {
		text, _ := m.ReadText(name) // one that is masked by a link to /dev/null sets nothing
		for line := range strings.Lines(string(text)) {
			key, value, _ := strings.Cut(line, "=")
			key = strings.ReplaceAll(strings.TrimPrefix(strings.TrimSpace(key), "-"), "/", ".")
			if limit, err := strconv.ParseInt(strings.TrimSpace(value), 0, 64); key == maxUserNamespaces && err == nil {
				k.LimitAtBoot = &Setting{limit, name}
			}
		}
	}
	return k
}

// sysctlFiles returns them in the order that they apply.
func sysctlFiles(m machine.Machine) []string {
	byName := map[string]string{}
	for _, dir := range slices.Backward(sysctlDirs) {
		names, _ := m.Glob(path.Join(dir, "*.conf"))
		for _, name := range names {
			byName[path.Base(name)] = name
		}
	}
	var files []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		files = append(files, byName[name])
	}
	return append(files, "/etc/sysctl.conf")
}
