package agent

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/isolation"
	"bulkhead.dev/bulkhead/internal/survey"
)

// PodsOn selects the pods that run on a node, or still may.
func PodsOn(node string) fields.Selector {
	return fields.AndSelectors(survey.UnfinishedPods, fields.OneTermEqualSelector("spec.nodeName", node))
}

// Describer adds to pods what takes further requests: their namespace's word on the host's users, and why their sandbox
// does not start. It remembers the answers, since every node asks.
type Describer struct {
	Reader client.Reader

	claims    map[string]isolation.Claim
	sandboxes map[types.UID]sandbox
}

type sandbox struct {
	stuck string
	// The wait before asking again doubles.
	askedAt time.Time
	wait    time.Duration
}

const maxSandboxWait = 5 * time.Minute

// Forget has the namespaces read again.
func (d *Describer) Forget() { d.claims = nil }

// Describe changes the pods in place.
func (d *Describer) Describe(ctx context.Context, pods []isolation.Pod, scan isolation.Scan) []isolation.Pod {
	// Only an exemption is kept from one call to the next. Anything else is a finding, and must end when its cause does.
	maps.DeleteFunc(d.claims, func(_ string, claim isolation.Claim) bool { return claim.Verdict != v1alpha1.VerdictExempt })
	sandboxes := map[types.UID]sandbox{}
	for i := range pods {
		switch pod := &pods[i]; {
		case *pod.HostUsers && pod.Claim.Verdict == "":
			pod.Claim = d.claim(ctx, pod.Namespace)
		case !*pod.HostUsers && !pod.Running && pod.Stuck == "" && len(scan.Processes[pod.UID]) == 0:
			sandboxes[pod.UID] = d.sandbox(ctx, pod)
			pod.Stuck = sandboxes[pod.UID].stuck
		}
	}
	d.sandboxes = sandboxes
	return pods
}

func (d *Describer) claim(ctx context.Context, name string) isolation.Claim {
	if claim, known := d.claims[name]; known {
		return claim
	}
	if d.claims == nil {
		d.claims = map[string]isolation.Claim{}
	}
	var namespace corev1.Namespace
	if err := d.Reader.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil {
		d.claims[name] = isolation.Claim{Verdict: v1alpha1.VerdictUnknown, Reason: fmt.Sprintf("its namespace cannot be read: %v", err)}
	} else {
		d.claims[name] = isolation.ClaimIn(&namespace.ObjectMeta)
	}
	return d.claims[name]
}

func (d *Describer) sandbox(ctx context.Context, pod *isolation.Pod) sandbox {
	last := d.sandboxes[pod.UID]
	if time.Since(last.askedAt) < last.wait {
		return last
	}
	var events corev1.EventList
	selector := client.MatchingFields{"involvedObject.uid": string(pod.UID), "reason": isolation.SandboxFailed}
	if d.Reader.List(ctx, &events, client.InNamespace(pod.Namespace), selector) == nil { // else the verdict is unknown all the same
		last.stuck = isolation.StuckSandbox(events.Items)
	}
	last.askedAt, last.wait = time.Now(), min(max(2*last.wait, time.Second), maxSandboxWait)
	return last
}
