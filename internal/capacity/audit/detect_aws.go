package audit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity"
)

// The variables of aws-node that change a node's addresses.
const (
	envPrefixes         = "ENABLE_PREFIX_DELEGATION"
	envCustomNetworking = "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"
	envPodENI           = "ENABLE_POD_ENI"
	envIPv6             = "ENABLE_IPv6"
	envMaxENI           = "MAX_ENI"
)

var windowsConfigMap = types.NamespacedName{Namespace: metav1.NamespaceSystem, Name: "amazon-vpc-cni"}

func (a *Auditor) awsVPC(node *corev1.Node, set *appsv1.DaemonSet) detection {
	env, err := a.environment(set, envPrefixes, envCustomNetworking, envPodENI, envIPv6, envMaxENI)
	// A trunk stays attached after the setting is turned off.
	branches := node.Status.Capacity[ResourcePodENI]
	hasTrunk := !branches.IsZero() || node.Labels["vpc.amazonaws.com/has-trunk-attached"] == "true"
	return detection{
		Setup: capacity.Setup{
			CNI: v1alpha1.CNIAWSVPC, CNIVersion: imageVersion(mainContainer(set).Image), MaxENIs: count(env[envMaxENI]),
			PrefixDelegation: isTrue(env[envPrefixes]), CustomNetworking: isTrue(env[envCustomNetworking]),
			PodENI: isTrue(env[envPodENI]) || hasTrunk, IPv6: isTrue(env[envIPv6]),
		},
		source: "DaemonSet " + set.Namespace + "/" + set.Name, problem: err,
	}
}

// awsWindows is for nodes that run no aws-node: a controller of AWS's gives them their addresses.
func (a *Auditor) awsWindows() detection {
	return detection{
		Setup:  capacity.Setup{CNI: v1alpha1.CNIAWSVPC, PrefixDelegation: isTrue(a.settings.ConfigMaps[windowsConfigMap]["enable-windows-prefix-delegation"])},
		source: "ConfigMap " + windowsConfigMap.String(),
	}
}

// mainContainer returns the container that is named after the DaemonSet, or else the first.
func mainContainer(set *appsv1.DaemonSet) corev1.Container {
	containers := set.Spec.Template.Spec.Containers
	if len(containers) == 0 {
		return corev1.Container{}
	}
	return containers[max(slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == set.Name }), 0)]
}

// environment resolves some variables as kubelet does. It fails if one may come from where it cannot look.
func (a *Auditor) environment(set *appsv1.DaemonSet, names ...string) (map[string]string, error) {
	values, unread := map[string]string{}, map[string]string{}
	fromConfigMap := func(variable, name, key string, optional *bool) {
		data, found := a.settings.ConfigMaps[types.NamespacedName{Namespace: set.Namespace, Name: name}]
		if value, has := data[key]; has {
			values[variable], unread[variable] = value, ""
		} else if !found && !ptr.Deref(optional, false) {
			unread[variable] = "the ConfigMap " + name
		}
	}
	container := mainContainer(set)
	for _, name := range names {
		for _, source := range container.EnvFrom {
			if key, prefixed := strings.CutPrefix(name, source.Prefix); prefixed && source.ConfigMapRef != nil {
				fromConfigMap(name, source.ConfigMapRef.Name, key, source.ConfigMapRef.Optional)
			} else if prefixed {
				unread[name] = "a Secret"
			}
		}
	}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			values[variable.Name], unread[variable.Name] = variable.Value, ""
		case from.ConfigMapKeyRef != nil:
			fromConfigMap(variable.Name, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key, from.ConfigMapKeyRef.Optional)
		default:
			unread[variable.Name] = "a Secret or a field"
		}
	}
	for _, name := range names {
		if unread[name] != "" {
			return values, unknownPlugin(fmt.Sprintf("%s may take %s from %s, which was not read", set.Name, name, unread[name]))
		}
	}
	return values, nil
}

func environmentConfigMaps(set *appsv1.DaemonSet) []types.NamespacedName {
	var names []types.NamespacedName
	container := mainContainer(set)
	for _, source := range container.EnvFrom {
		if source.ConfigMapRef != nil {
			names = append(names, types.NamespacedName{Namespace: set.Namespace, Name: source.ConfigMapRef.Name})
		}
	}
	for _, variable := range container.Env {
		if variable.ValueFrom != nil && variable.ValueFrom.ConfigMapKeyRef != nil {
			names = append(names, types.NamespacedName{Namespace: set.Namespace, Name: variable.ValueFrom.ConfigMapKeyRef.Name})
		}
	}
	return names
}

// imageVersion returns nil for an image whose tag is no version.
func imageVersion(image string) *version.Version {
	image, _, _ = strings.Cut(image, "@")
	parsed, _ := version.ParseGeneric(image[strings.LastIndexAny(image, ":/")+1:])
	return parsed
}

// isTrue and count take what they cannot read for the default, as the plugins do.
func isTrue(text string) bool {
	value, _ := strconv.ParseBool(text)
	return value
}

func count(text string) int {
	value, _ := strconv.Atoi(text)
	return max(value, 0)
}
