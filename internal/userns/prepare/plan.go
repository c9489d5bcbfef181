// Package prepare works out the steps that give a node's kubelet a range of IDs of its own.
//
// Each step replaces one file. Kubelet reads several, and exits unless they agree, so the order matters. Rather than
// argue that an order is safe, New tries each on a copy of the node's facts, and has userns.Check judge every state.
package prepare

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"bulkhead.dev/bulkhead/internal/bootstrap/machine"
	"bulkhead.dev/bulkhead/internal/userns"
	"bulkhead.dev/bulkhead/internal/userns/subid"
)

// Request is what kubelet should run with. Zero keeps what it has.
type Request struct{ IDsPerPod, MaxPods int64 }

// Validate says why no node could meet the request.
func (r Request) Validate() error {
	if r.IDsPerPod != 0 {
		if err := userns.ValidateIDsPerPod(r.IDsPerPod); err != nil {
			return fmt.Errorf("--ids-per-pod: %w", err)
		}
	}
	if r.MaxPods < 0 || r.MaxPods > math.MaxInt32 {
		return fmt.Errorf("--max-pods: %d is not between 1 and %d", r.MaxPods, math.MaxInt32)
	}
	return nil
}

// Plan is how to prepare a node, or why not to.
type Plan struct {
	IDsPerPod int64 `json:"idsPerPod"`
	MaxPods   int64 `json:"maxPods"`
	// Range is kubelet's. It is zero after a refusal that came before it was picked.
	Range subid.Range `json:"range,omitzero"`
	// Steps are none where the node is prepared already, and after a refusal.
	Steps []Step `json:"steps"`
	// Restart names the services that must read their files again.
	Restart []string `json:"restart"`
	// Notes are what to know besides.
	Notes   []string `json:"notes,omitempty"`
	Refusal *Refusal `json:"refusal,omitempty"`

	// ProxyAction is set if some step installs or removes the ID proxy.
	ProxyAction string `json:"idProxy,omitempty"`

	// start is the node as it was found, and end as the steps leave it.
	start, end state
}

// Step gives one file new content.
type Step struct {
	Path   string `json:"path"`
	Change string `json:"change"`
	// Content may be /etc/shadow's, and is never shown. Nil removes the file.
	Content []byte `json:"-"`
}

// Refusal says why a node is left as it is.
type Refusal struct {
	Reason string         `json:"reason"`
	Pods   []userns.Clash `json:"pods,omitempty"`
	Fix    string         `json:"fix,omitempty"`
}

func refusef(fix, format string, args ...any) *Refusal {
	return &Refusal{Reason: fmt.Sprintf(format, args...), Fix: fix}
}

// New plans for a node that was read from a machine. The error is for what could not be read.
func New(m machine.Machine, n *userns.Node, request Request) (*Plan, error) {
	start, err := newState(m, n)
	if err = errors.Join(request.Validate(), err); err != nil {
		return nil, err
	}
	start.asked = request
	want := Request{cmp.Or(request.IDsPerPod, n.Kubelet.IDsPerPod.Value), cmp.Or(request.MaxPods, n.Kubelet.MaxPods.Value)}
	p := &Plan{IDsPerPod: want.IDsPerPod, MaxPods: want.MaxPods, Steps: []Step{}, Restart: []string{}, start: start}
	if p.Refusal = obstacle(start, want); p.Refusal != nil {
		return p, nil
	}
	if p.Refusal = p.search(want); p.Refusal != nil {
		return p, nil
	}
	if len(p.Steps) > 0 || n.ChangedSinceStart() != "" {
		p.Restart = []string{"kubelet"}
	}
	p.Notes = notes(start, p)
	return p, nil
}

// WithProxy plans as New does, and then for the ID proxy.
func WithProxy(m machine.Machine, n *userns.Node, request Request, proxy ProxyRequest) (*Plan, error) {
	p, err := New(m, n, request)
	if err = errors.Join(err, proxy.validate()); err != nil || p.Refusal != nil || proxy.Action == "" {
		return p, err
	}
	j := &journey{state: p.end, steps: p.Steps}
	if p.Refusal = p.planProxy(m, j, proxy); p.Refusal != nil {
		p.Steps, p.Restart, p.Notes, p.ProxyAction = []Step{}, []string{}, nil, ""
		return p, nil
	}
	p.Steps = j.steps
	return p, nil
}

// search takes the first range that has a safe order. Failing that, it explains by the range that it liked best.
func (p *Plan) search(want Request) *Refusal {
	maxPodsAssumed := p.start.asked.MaxPods == 0 && p.start.Kubelet.Unconfigured()
	var first *Refusal
	for _, candidate := range candidates(&p.start.Node, want, maxPodsAssumed) {
		j, refusal := safeSteps(p.start, goal{want, candidate})
		if refusal == nil {
			p.Range, p.Steps, p.end = candidate, append(p.Steps, j.steps...), j.state
			return nil
		}
		if first == nil {
			p.Range, first = candidate, refusal
		}
	}
	return cmp.Or(first, refusef("lower --max-pods or --ids-per-pod, or shrink the other owners' ranges",
		"no free range holds %d pods of %d IDs, between the ranges in %s and %s and the node's own accounts",
		want.MaxPods, want.IDsPerPod, userns.SubUIDPath, userns.SubGIDPath))
}

// goal is the state to reach.
type goal struct {
	Request
	ids subid.Range
}

// orders are tried in turn. A move that has nothing to change makes no step.
var orders = [][]move{
	// Until the user exists, kubelet does not read the ranges.
	{writeRanges, writeSettings, addUser},
	{writeRanges, addUser, writeSettings},
	// Two files can't change at once, and kubelet exits while they differ. So the user is hidden meanwhile.
	{hideUser, writeRanges, addUser, writeSettings},
	{hideUser, writeRanges, writeSettings, addUser},
	// The default range suits only a power of two, and the two ranges may share no size but the smallest.
	{writeSmallestSettings, writeRanges, addUser, writeSettings},
	{writeSmallestSettings, hideUser, writeRanges, addUser, writeSettings},
}

func safeSteps(start state, g goal) (*journey, *Refusal) {
	for _, order := range orders {
		j := journey{state: start, starts: !userns.Check(&start.Node).StopsKubelet()}
		for _, move := range order {
			if err := move(&j, g); err != nil {
				return nil, refusef("make the change by hand, and run this again", "%v", err)
			}
		}
		// Every order ends in the same state.
		if refusal := unfit(&j.Node); refusal != nil {
			return nil, refusal
		}
		if !j.unsafe {
			return &j, nil
		}
	}
	refusal := refusef(drain, "the range can't change in an order that lets kubelet start after every step")
	if len(start.Records) == 0 {
		refusal.Fix = "stop kubelet, and change " + userns.SubUIDPath + " and " + userns.SubGIDPath + " by hand"
	}
	for _, record := range start.Records {
		refusal.Pods = append(refusal.Pods, userns.Clash{Pod: record.Pod, Record: record.Path, Problem: "has " + record.IDs.String()})
	}
	return nil, refusal
}

const drain = "cordon the node and delete these pods, then run this again; a drain leaves those of DaemonSets, and static pods"

// unfit says what would be wrong with the node at the end.
func unfit(n *userns.Node) *Refusal {
	if clashes := n.Clashes(); len(clashes) > 0 {
		refusal := refusef(drain, "kubelet would exit on the records of these pods")
		if refusal.Pods = clashes; n.Kubelet.Started.IsZero() {
			refusal.Fix += ". If kubelet can't run to delete them, reboot, and remove their records"
		}
		return refusal
	}
	for _, item := range userns.Check(n).Items {
		if item.StopsKubelet || item.Outcome == userns.Fail && slices.Contains([]string{"kubelet-version", "subid-range", "subid-overlap"}, item.ID) {
			return refusef(item.Fix, "%s", item.Detail)
		}
	}
	return nil
}
