package userns

import (
	"errors"
	"fmt"

	"github.com/kballard/go-shellquote"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/bootstrap/machine"
)

// The commands that mend most things.
const (
	runPrepare     = "bulkhead node prepare"
	RestartKubelet = "systemctl restart kubelet"
)

func checkKubeletVersion(n *Node) []Item {
	k := n.Kubelet
	const enableGate = "remove UserNamespacesSupport from kubelet's feature gates"
	switch {
	case k.GateOff && k.before(firstGateLocked):
		return one(failf(enableGate, "the feature gate UserNamespacesSupport is off"))
	case k.GateOff:
		return one(fatalf(enableGate, "the feature gate UserNamespacesSupport is off, which kubelet refuses from 1.36"))
	case k.Version == nil:
		item := unknown(errors.New("kubelet's version is not known; before 1.35 it ignores idsPerPod"))
		item.Fix = "give it with --kubelet-version"
		return one(item)
	case k.before(oldestKubelet):
		return one(failf("upgrade kubelet to 1.33 or later", "kubelet %s may run a pod without the user namespace that it asks for", k.Version))
	case k.IgnoresIDsPerPod() && k.IDsPerPod.Value != v1alpha1.DefaultIDsPerPod:
		return one(failf("drain the node and upgrade kubelet to 1.35, or: "+runPrepare+" --ids-per-pod 65536",
			"kubelet %s ignores idsPerPod %d and gives each pod 65536; an upgrade would wake the setting, and those pods' records would then stop kubelet",
			k.Version, k.IDsPerPod.Value))
	case k.IgnoresIDsPerPod():
		return one(passf("kubelet %s gives each pod 65536 IDs; more takes 1.35", k.Version))
	}
	return one(passf("kubelet %s honours idsPerPod", k.Version))
}

func checkKubeletSettings(n *Node) []Item {
	k := n.Kubelet
	if item := k.Malformed(); item != nil {
		return one(*item)
	}
	var items []Item
	for _, file := range k.Files {
		for _, field := range file.misspelt {
			items = append(items, warnf("spell it "+IDsPerPodField+" or "+MaxPodsField, "kubelet ignores %s in %s", field, file.Path))
		}
	}
	ids, pods := k.IDsPerPod, k.MaxPods
	switch invalid := ValidateIDsPerPod(ids.Value); {
	case k.Err != nil:
		return append(items, unknown(k.Err))
	case invalid != nil:
		return append(items, fatalf(runPrepare+" --ids-per-pod 65536", "idsPerPod in %s: %v", ids.Source, invalid))
	case pods.Value < 0:
		return append(items, fatalf(runPrepare+" --max-pods 110", "maxPods is %d (%s)", pods.Value, pods.Source))
	case k.Unconfigured():
		return append(items, unknown(fmt.Errorf("%s does not exist yet; the other items assume idsPerPod %d and maxPods %d",
			k.Files[0].Path, ids.Value, pods.Value)))
	}
	settings := fmt.Sprintf("idsPerPod is %d (%s), maxPods is %d (%s)", ids.Value, ids.Source, pods.Value, pods.Source)
	if changed := n.ChangedSinceStart(); changed != "" {
		return append(items, warnf("bulkhead node check && "+RestartKubelet,
			"%s, but %s changed after kubelet started", settings, changed))
	}
	return append(items, passf("%s", settings))
}

// ChangedSinceStart names a file that the running kubelet has read, but not as it is now.
func (n *Node) ChangedSinceStart() string {
	var files []File
	for _, file := range n.Kubelet.Files {
		files = append(files, file.File)
	}
	if n.hasUser() {
		files = append(files, n.SubUID, n.SubGID)
	}
	for _, file := range files {
		if machine.ChangedSince(n.Kubelet.Started, file.modified) {
			return file.Path
		}
	}
	return ""
}

func checkRecords(n *Node) []Item {
	var items []Item
	for _, clash := range n.Clashes() {
		item := failf(n.recordFix(clash), "pod %s %s", clash.Pod, clash.Problem)
		item.StopsKubelet = !clash.survivable
		items = append(items, item)
	}
	switch pool, _ := n.pool(); {
	case n.RecordsErr != nil:
		return append(items, unknown(n.RecordsErr))
	case len(n.Records) == 0:
		return one(passf("no pod has a user namespace"))
	case len(items) == 0 && (pool == nil || !n.Kubelet.settled()):
		return one(unknown(errors.New("they can't be replayed until kubelet's settings and range are known")))
	}
	return append(items, passf("all fit kubelet's settings: %d", len(n.Records)))
}

// recordFix warns against the obvious one: kubelet would give a living pod's IDs to another.
func (n *Node) recordFix(clash Clash) string {
	remove := "once the pod has no process left, as after a reboot: " + shellquote.Join("rm", clash.Record)
	if clash.survivable {
		return "delete the pod"
	}
	if n.Kubelet.Started.IsZero() {
		return "put back the settings that the pod started under; or, " + remove
	}
	return "delete the pod before kubelet restarts; or, " + remove
}
