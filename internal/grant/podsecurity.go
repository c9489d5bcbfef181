package grant

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	psa "k8s.io/pod-security-admission/api"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// A grant's Pod Security level is a floor. A stricter level that the namespace has of its own stays, and its own
// labels come back when the floor goes. Only the enforce labels are written: warnings follow them by default.

func ownPodSecurity(namespace *metav1.ObjectMeta) v1alpha1.PodSecurity {
	labelled := v1alpha1.PodSecurity{
		Level:   namespace.Labels[psa.EnforceLevelLabel],
		Version: namespace.Labels[psa.EnforceVersionLabel],
	}
	if namespace.Annotations[Key(v1alpha1.RulePodSecurity)] == formatPodSecurity(labelled) {
		return parsePodSecurity(namespace.Annotations[ownPodSecurityKey])
	}
	return labelled
}

func writePodSecurity(namespace *metav1.ObjectMeta, own v1alpha1.PodSecurity, floor *v1alpha1.PodSecurity) {
	enforced := own
	if floor != nil {
		metav1.SetMetaDataAnnotation(namespace, Key(v1alpha1.RulePodSecurity), formatPodSecurity(*floor))
		if own.Level == "" || psa.CompareLevels(psa.Level(own.Level), psa.Level(floor.Level)) <= 0 {
			enforced = *floor
			if own != (v1alpha1.PodSecurity{}) {
				metav1.SetMetaDataAnnotation(namespace, ownPodSecurityKey, formatPodSecurity(own))
			}
		}
	}
	for key, value := range map[string]string{psa.EnforceLevelLabel: enforced.Level, psa.EnforceVersionLabel: enforced.Version} {
		if value == "" {
			delete(namespace.Labels, key)
		} else {
			metav1.SetMetaDataLabel(namespace, key, value)
		}
	}
}

func formatPodSecurity(p v1alpha1.PodSecurity) string { return p.Level + ":" + p.Version }

func parsePodSecurity(text string) v1alpha1.PodSecurity {
	level, version, _ := strings.Cut(text, ":")
	return v1alpha1.PodSecurity{Level: level, Version: version}
}
