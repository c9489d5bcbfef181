package prepare

import (
	"errors"
	"fmt"
	"slices"

	"bulkhead.dev/bulkhead/internal/bootstrap/machine"
	"bulkhead.dev/bulkhead/internal/userns"
)

// state is a node at some point of a plan. Moves replace its slices and never write into them, so a copy is its own.
type state struct {
	userns.Node
	shadow, gshadow userns.File
	// asked is the request, with its zeros.
	asked Request
}

func newState(m machine.Machine, n *userns.Node) (state, error) {
	s := state{Node: *n, shadow: userns.ReadFile(m, "/etc/shadow"), gshadow: userns.ReadFile(m, "/etc/gshadow")}
	s.Probes.Getsubids = nil // its answer holds only until the first step
	if s.Passwd.Absent {
		return s, errors.New("there is no " + userns.PasswdPath)
	}
	// To pass over any of these could stop kubelet.
	return s, errors.Join(s.Passwd.Err, s.Group.Err, s.SubUID.Err, s.SubGID.Err, s.RecordsErr, s.Kubelet.Err)
}

// A journey is the steps so far, and the state that they lead to.
type journey struct {
	state
	steps []Step
	// starts reports whether kubelet would start now, and unsafe whether some step took that away.
	starts, unsafe bool
}

// A move takes the steps for one part of a goal.
type move func(*journey, goal) error

// write is a step, unless the file, which is one of the journey's, has that content already.
func (j *journey) write(f *userns.File, content string, format string, args ...any) {
	if string(f.Content) != content {
		f.Content, f.Absent = []byte(content), false
		j.took(Step{f.Path, fmt.Sprintf(format, args...), f.Content})
	}
}

func (j *journey) took(step Step) {
	j.steps = append(slices.Clip(j.steps), step)
	starts := !userns.Check(&j.Node).StopsKubelet()
	j.unsafe = j.unsafe || j.starts && !starts
	j.starts = starts
}
