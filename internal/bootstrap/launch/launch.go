// Package launch finds how the components are started on a machine.
package launch

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/bootstrap/machine"
)

// Launch is one start of a component, under way or to come.
type Launch struct {
	Component v1alpha1.Component
	// Origin is the process or the file that the arguments come from.
	Origin string
	// Program is the executable of a service, where that is known.
	Program string
	// Args follow the program's name. One that depends on an unknown variable has it as $(NAME).
	Args []string
	// Err says why Args are not known.
	Err error
	// Env holds NAME=VALUE, unless EnvErr says why it is not known.
	Env    []string
	EnvErr error
	// NonRootUID is the user that the component runs as, or 0 for root.
	NonRootUID uint32
	// Started is zero unless the component is a running process.
	Started time.Time

	dir string
	// mounts maps directories and files of a container to the machine's.
	mounts map[string]string
}

// OnMachine returns where on the machine a path is that the component was given.
func (l Launch) OnMachine(name string) string {
	if !path.IsAbs(name) {
		name = path.Join("/", l.dir, name)
	}
	name = path.Clean(name)
	for dir := name; dir != "/"; dir = path.Dir(dir) {
		if source, ok := l.mounts[dir]; ok {
			return path.Join(source, strings.TrimPrefix(name, dir))
		}
	}
	return name
}

// Services finds the components that run outside containers. For one that is not running it takes what systemd
// would start, and failing that, for kubelet, what kubeadm's files imply.
func Services(m machine.Machine) []Launch {
	var launches []Launch
	for _, component := range v1alpha1.Components() {
		launches = append(launches, Service(m, component)...)
	}
	return launches
}

// Service is like Services, for one component.
func Service(m machine.Machine, component v1alpha1.Component) []Launch {
	found := running(m, component)
	if len(found) == 0 {
		found = fromUnit(m, component)
	}
	if len(found) == 0 && component == v1alpha1.Kubelet {
		found = fromKubeadmFiles(m)
	}
	return found
}

func running(m machine.Machine, component v1alpha1.Component) []Launch {
	var launches []Launch
	for _, process := range m.Processes {
		if len(process.Command) == 0 || path.Base(process.Command[0]) != string(component) {
			continue
		}
		launches = append(launches, Launch{
			Component:  component,
			Origin:     fmt.Sprintf("process %d", process.PID),
			Program:    process.Executable,
			Args:       process.Command[1:],
			Env:        process.Env,
			EnvErr:     process.EnvErr,
			NonRootUID: process.UID,
			Started:    process.Started,
			dir:        process.Dir,
		})
	}
	return launches
}

// argsOf finds the component in a command line, perhaps behind a wrapper such as go-runner or env.
func argsOf(component v1alpha1.Component, command []string) ([]string, bool) {
	at := slices.IndexFunc(command, func(word string) bool {
		return !strings.HasPrefix(word, "-") && !strings.Contains(word, " ") && path.Base(word) == string(component)
	})
	if at < 0 {
		return nil, false
	}
	return command[at+1:], true
}
