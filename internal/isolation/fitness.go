package isolation

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/tally"
	"bulkhead.dev/bulkhead/internal/userns"
)

// Fitness is what was found of a node, apart from its pods.
type Fitness struct {
	Outcome  v1alpha1.Outcome
	Findings []v1alpha1.NodeFinding
	// IDsPerPod is what the running kubelet is set to give, or 0 if that is not known.
	IDsPerPod int64
	// Proxied is set if the running kubelet goes through the ID proxy.
	Proxied bool
}

var (
	// neededToStart are the items of node check without which no pod starts in a user namespace. A failure of another,
	// such as one that stops kubelet at its next start, is no reason to move only those pods.
	neededToStart = []string{"kernel", "max-user-namespaces", "idmap-kubelet-dir", "idmap-tmpfs", "idmap-snapshots"}
	// beyondAgent take the runtime's programs or pods' directories. The Node's runtimeHandlers stand in for the first two.
	beyondAgent = []string{"container-runtime", "oci-runtime", "pod-records"}
)

const (
	handlersCheck = "runtime-handlers"
	handlersFault = "the default handler in the Node's status.runtimeHandlers does not offer user namespaces"
)

// JudgeFitness judges what the agent can see of a node.
func JudgeFitness(n *userns.Node, handlers []corev1.NodeRuntimeHandler) Fitness {
	report := userns.Check(n)
	fitness := Fitness{Outcome: v1alpha1.OutcomePass, IDsPerPod: IDsPerPod(n), Proxied: n.Proxy.InUse && n.ChangedSinceStart() == ""}
	if !offersUserNamespaces(handlers) {
		report.Items = append(report.Items, userns.Item{ID: handlersCheck, Outcome: userns.Fail, Detail: handlersFault})
	}
	for _, item := range report.Items {
		if item.Outcome == userns.Pass || slices.Contains(beyondAgent, item.ID) {
			continue
		}
		needed := slices.Contains(neededToStart, item.ID) || item.ID == handlersCheck || item.ID == "kubelet-version" && n.Kubelet.GateOff
		finding := v1alpha1.NodeFinding{Check: item.ID, Outcome: string(item.Outcome), Detail: tally.Clip(item.Detail), Unfit: needed && item.Outcome == userns.Fail}
		fitness.Findings = append(fitness.Findings, finding)
		if finding.Unfit {
			fitness.Outcome = v1alpha1.OutcomeFail
		} else if needed && item.Outcome == userns.Unknown && fitness.Outcome == v1alpha1.OutcomePass {
			fitness.Outcome = v1alpha1.OutcomeUnknown
		}
	}
	return fitness
}

// IDsPerPod returns how many IDs kubelet gives a pod, or 0 if it may be running with other settings than its files have.
func IDsPerPod(n *userns.Node) int64 {
	if n.ChangedSinceStart() != "" {
		return 0
	}
	return userns.Check(n).IDsPerPod
}

// offersUserNamespaces looks at the default handler, as kubelet does for a pod without a runtime class.
func offersUserNamespaces(handlers []corev1.NodeRuntimeHandler) bool {
	return slices.ContainsFunc(handlers, func(h corev1.NodeRuntimeHandler) bool {
		return h.Name == "" && h.Features != nil && h.Features.UserNamespaces != nil && *h.Features.UserNamespaces
	})
}
