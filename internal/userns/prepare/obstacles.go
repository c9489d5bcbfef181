package prepare

import (
	"fmt"
	"slices"
	"strings"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/userns"
)

// obstacle says why no choice of a range would help.
func obstacle(s state, want Request) *Refusal {
	k := s.Kubelet
	if item := k.Malformed(); item != nil {
		return refusef(item.Fix, "%s", item.Detail)
	}
	for _, f := range []userns.File{s.SubUID, s.SubGID} {
		if f.Link {
			return refusef(userns.Unlink(f), "%s is a symlink, which shadow does not follow", f.Path)
		}
	}
	changes := s.settingsToChange(want)
	switch invalid := userns.ValidateIDsPerPod(want.IDsPerPod); {
	case invalid != nil:
		return refusef("give --ids-per-pod", "idsPerPod in %s: %v", k.IDsPerPod.Source, invalid)
	case want.MaxPods < 1:
		return refusef("give --max-pods", "maxPods is %d (%s)", want.MaxPods, k.MaxPods.Source)
	case want.MaxPods > userns.MostPods(want.IDsPerPod):
		return refusef("lower --max-pods or --ids-per-pod", "a node's IDs hold %d pods of %d IDs, but maxPods is %d",
			userns.MostPods(want.IDsPerPod), want.IDsPerPod, want.MaxPods)
	case want.IDsPerPod != v1alpha1.DefaultIDsPerPod && k.IgnoresIDsPerPod():
		return refusef("upgrade kubelet to 1.35, or give --ids-per-pod 65536", "kubelet %s ignores idsPerPod", k.Version)
	case changes.MaxPods != 0 && strings.HasPrefix(k.MaxPods.Source, "--"):
		return refusef("change that flag, restart kubelet, and run this again", "maxPods is set by %s, which overrides every file", k.MaxPods.Source)
	case changes != Request{} && len(k.Files) == 0 && k.ConfigDir == "":
		return refusef("start kubelet with --config or --config-dir", "kubelet reads no configuration file, and idsPerPod has no flag")
	case s.SubIDSource != "":
		return refusef("give kubelet its range there, or set subid: files", "/etc/nsswitch.conf has shadow ask %s, not the files", s.SubIDSource)
	case s.Getsubids == "" && (s.GetsubidsErr == nil || !k.Started.IsZero()):
		return refusef(userns.InstallGetsubids, "kubelet needs getsubids on its PATH to read its range")
	}
	return nil
}

func notes(start state, p *Plan) []string {
	k := start.Kubelet
	var notes []string
	if start.Getsubids == "" {
		notes = append(notes, "getsubids is not visible from here. The node must have it, or kubelet may not start: "+userns.InstallGetsubids)
	}
	if k.Version == nil && p.IDsPerPod != v1alpha1.DefaultIDsPerPod {
		notes = append(notes, "kubelet's version is not known. Before 1.35 it ignores idsPerPod.")
	}
	if k.ConfigDirPromised {
		notes = append(notes, fmt.Sprintf("kubelet reads its drop-ins only if it is started with --config-dir=%s.", k.ConfigDir))
	}
	if slices.ContainsFunc(p.Steps, func(step Step) bool { return step.Path == userns.KubeadmConfigPath }) {
		notes = append(notes, fmt.Sprintf("kubeadm join and kubeadm upgrade write %s anew, and losing idsPerPod stops a kubelet that has such pods. "+
			"Put the setting in a kubeadm patch too, or give kubelet a --config-dir.", userns.KubeadmConfigPath))
	}
	return notes
}
