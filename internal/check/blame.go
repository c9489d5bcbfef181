package check

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"bulkhead.dev/bulkhead/internal/evaluate"
	"bulkhead.dev/bulkhead/internal/intree"
)

// A refusal is only a text. This file guesses from it which field to point at; it never decides one.

// hint lists the fields that a message with a certain word is about, likeliest first. They are under spec, unless they
// start with metadata. A leading * stands for each container, and a leading + for each volume.
type hint struct{ word, fields string }

const (
	securityContexts = "*securityContext securityContext *"
	nodeAffinity     = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"
	ids              = "metadata.annotations[bulkhead.dev/ids]"
)

func inContext(field string) string {
	return "*securityContext." + field + " securityContext." + field + " " + securityContexts
}

var hints = map[string][]hint{
	"pod-security": {
		{"host namespaces", "hostNetwork hostPID hostIPC"},
		{"volume", "+"},
		{"hostPort", "*ports"},
		{"sysctls", "securityContext.sysctls"},
		{"probe or lifecycle", "*livenessProbe *readinessProbe *startupProbe *lifecycle"},
		{"AppArmor", "*securityContext.appArmorProfile securityContext.appArmorProfile metadata.annotations"},
		{"hostProcess", inContext("windowsOptions")},
		{"allowPrivilegeEscalation", "*securityContext.allowPrivilegeEscalation *securityContext *"},
		{"capabilities", "*securityContext.capabilities *securityContext *"},
		{"procMount", inContext("procMount")},
		{"runAsNonRoot", inContext("runAsNonRoot")},
		{"runAsUser", inContext("runAsUser")},
		{"seLinuxOptions", inContext("seLinuxOptions")},
		{"seccompProfile", inContext("seccompProfile")},
		{"privileged", inContext("privileged")},
	},
	"id-ranges": {{"", "metadata.annotations[bulkhead.dev/id-range]"}},
	"user-namespaces": {
		{"hostNetwork", "hostNetwork"},
		{"hostPID", "hostPID"},
		{"hostIPC", "hostIPC"},
		{"Windows", "os nodeSelector"},
		{"NFS", "+nfs"},
		{"hostPath", "+hostPath"},
		{"volumeDevices", "*volumeDevices"},
		{"runtime class", "runtimeClassName"},
		{"storage class", "storageClassName +ephemeral +persistentVolumeClaim"},
		{"as root", "*securityContext.runAsUser securityContext.runAsUser " + inContext("runAsNonRoot")},
		{"hostUsers: true", "hostUsers"},
		{"", "*securityContext.runAsUser securityContext.runAsUser " + ids + " securityContext *securityContext"},
	},
	"pools": {
		{"nodeName", "nodeName"},
		{"affinity term", nodeAffinity},
		{"requests exactly", "*resources"},
		{"bulkhead.dev/ids", ids},
		{"", "nodeSelector " + nodeAffinity},
	},
	"control-plane-nodes": {{"", "nodeName " + nodeAffinity}},
	"tolerations":         {{"nodeName", "nodeName"}, {"", "tolerations runtimeClassName"}},
	"pod-affinity":        {{"", "affinity.podAffinity affinity.podAntiAffinity"}},
	"schedulers":          {{"", "schedulerName"}},
	"priority-classes":    {{"", "priorityClassName"}},
	"runtime-classes":     {{"", "runtimeClassName"}},
	"registries":          {{"", "*image +image"}},
	"storage-classes":     {{"", "storageClassName metadata.annotations"}},
	"persistent-volumes":  {{"", "volumeName selector dataSourceRef storageClassName"}},
	"ingress-classes":     {{"", "ingressClassName metadata.annotations"}},
	"ingress-hosts":       {{"defaultBackend", "defaultBackend rules"}, {"", "rules tls"}},
	"service-types":       {{"", "type"}},
	"external-ips":        {{"", "externalIPs"}},
	"network-policies":    {{"", "ingress egress"}},
	"managed-objects":     {{"", "metadata.labels[bulkhead.dev/source-kind]"}},
	"namespaces":          {{"the name", "metadata.name"}, {"must start", "metadata.name"}, {"", "metadata.labels metadata.annotations metadata"}},
}

var quoted = regexp.MustCompile(`"[^"]*"`)

// blame returns the path in the subject that a message is about. The object is what the subject has at base.
func (s *subject) blame(object evaluate.Object, base, rule, message string) string {
	spec := &corev1.PodSpec{}
	if template, path := intree.PodOf(object); template != nil {
		spec, base = &template.Spec, join(base, path)
	}
	ownWords := quoted.ReplaceAllString(message, "") // and not the user's names
	i := slices.IndexFunc(hints[rule], func(h hint) bool { return strings.Contains(ownWords, h.word) })
	if i < 0 {
		return join(base, "spec")
	}
	var containers, volumes mentions
	for i, container := range spec.InitContainers {
		containers.add(fmt.Sprintf("spec.initContainers[%d]", i), message, container.Name, container.Image)
	}
	for i, container := range spec.Containers {
		containers.add(fmt.Sprintf("spec.containers[%d]", i), message, container.Name, container.Image)
	}
	for i, volume := range spec.Volumes {
		volumes.add(fmt.Sprintf("spec.volumes[%d]", i), message, volume.Name, "")
	}
	for field := range strings.FieldsSeq(hints[rule][i].fields) {
		holders := []string{"spec"}
		switch {
		case field[0] == '*':
			holders, field = containers.likeliest(), field[1:]
		case field[0] == '+':
			holders, field = volumes.likeliest(), field[1:]
		case strings.HasPrefix(field, "metadata"):
			holders = []string{""}
		}
		for _, holder := range holders {
			path := join(join(base, holder), field)
			if _, found := s.Locate(path); found {
				return path
			}
		}
	}
	return join(base, "spec")
}

// mentions has the paths of a list's elements, and of those that a message names.
type mentions struct{ all, named []string }

func (m *mentions) add(path, message, name, image string) {
	m.all = append(m.all, path)
	if strings.Contains(message, strconv.Quote(name)) || (image != "" && (strings.Contains(message, image+" ") || strings.Contains(message, image+","))) {
		m.named = append(m.named, path)
	}
}

func (m *mentions) likeliest() []string {
	if len(m.named) > 0 {
		return m.named
	}
	return m.all
}
