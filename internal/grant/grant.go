// Package grant holds what a namespace may do, and its encoding as labels and annotations.
//
// CEL cannot parse JSON, so each value is a plain string or a list with separators that the API admits in no item.
package grant

import (
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// Grant is what a namespace may do.
type Grant struct {
	State v1alpha1.NamespaceState
	// Reason says why the namespace is closed.
	Reason   string
	Profile  string
	Tenant   string
	Cordoned bool

	PodSecurity    *v1alpha1.PodSecurity
	UserNamespaces v1alpha1.UserNamespaceMode
	// UserNamespaceSettings count only in the modes default and require.
	UserNamespaceSettings UserNamespaceSettings
	// Placement is nil where pods may run on any node.
	Placement *Placement
	// Forbidden lists the rules in force that have no settings.
	Forbidden []v1alpha1.RuleID
	Lists     map[v1alpha1.RuleID]List
}

// UserNamespaceSettings are those of a v1alpha1.UserNamespacePolicy.
type UserNamespaceSettings struct {
	AllowRoot                               bool
	UnsupportedStorage, UnsupportedRuntimes []string
}

// List is an allow-list.
type List struct {
	Allowed        []string
	Default        string
	ClusterDefault string
}

// Write replaces the grant in a namespace's metadata.
func (g Grant) Write(namespace *metav1.ObjectMeta) {
	own := ownPodSecurity(namespace)
	maps.DeleteFunc(namespace.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, Prefix) })
	for key, value := range g.annotations() {
		metav1.SetMetaDataAnnotation(namespace, key, value)
	}
	metav1.SetMetaDataLabel(namespace, v1alpha1.StateLabel, string(g.State))
	writePodSecurity(namespace, own, g.PodSecurity)
}

// Remove takes the grant off a namespace. Unless they are kept, its Pod Security labels become its own again.
func Remove(namespace *metav1.ObjectMeta, keepPodSecurity bool) {
	if !keepPodSecurity {
		writePodSecurity(namespace, ownPodSecurity(namespace), nil)
	}
	maps.DeleteFunc(namespace.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, Prefix) || key == v1alpha1.CreatorAnnotation })
	delete(namespace.Labels, v1alpha1.StateLabel)
}

func (g Grant) annotations() map[string]string {
	if g.State == v1alpha1.NamespaceExempt {
		return nil
	}
	annotations := map[string]string{VersionKey: Version}
	setIfAny := func(key, value string) {
		if value != "" {
			annotations[key] = value
		}
	}
	setIfAny(ProfileKey, g.Profile)
	setIfAny(TenantKey, g.Tenant)
	setIfAny(ReasonKey, strings.Join(strings.Fields(g.Reason), " ")) // a refusal must be one line
	if g.Cordoned {
		annotations[CordonedKey] = "true"
	}
	if g.defaultsHostUsers() {
		annotations[Key(v1alpha1.RuleUserNamespaces)] = string(g.UserNamespaces)
		setIfAny(UnsupportedStorageKey, strings.Join(g.UserNamespaceSettings.UnsupportedStorage, ","))
		setIfAny(UnsupportedRuntimesKey, strings.Join(g.UserNamespaceSettings.UnsupportedRuntimes, ","))
		if g.UserNamespaceSettings.AllowRoot {
			annotations[AllowRootKey] = "true"
		}
	}
	for _, rule := range g.Forbidden {
		annotations[Key(rule)] = "forbidden"
	}
	for rule, list := range g.Lists {
		annotations[Key(rule)] = strings.Join(list.Allowed, ",")
		setIfAny(DefaultKey(rule), list.Default)
		setIfAny(ClusterDefaultKey(rule), list.ClusterDefault)
	}
	if g.Placement != nil {
		g.Placement.encode(annotations)
	}
	return annotations
}

// Read decodes the grant in a namespace's metadata.
func Read(namespace *metav1.ObjectMeta) Grant {
	annotations := namespace.Annotations
	g := Grant{
		State:          StateOf(namespace),
		Reason:         annotations[ReasonKey],
		Profile:        annotations[ProfileKey],
		Tenant:         annotations[TenantKey],
		Cordoned:       annotations[CordonedKey] != "",
		UserNamespaces: v1alpha1.UserNamespaceMode(annotations[Key(v1alpha1.RuleUserNamespaces)]),
		UserNamespaceSettings: UserNamespaceSettings{
			AllowRoot:           annotations[AllowRootKey] != "",
			UnsupportedStorage:  split(annotations[UnsupportedStorageKey], ","),
			UnsupportedRuntimes: split(annotations[UnsupportedRuntimesKey], ","),
		},
		Placement: decodePlacement(annotations),
	}
	if floor, ok := annotations[Key(v1alpha1.RulePodSecurity)]; ok {
		g.PodSecurity = new(parsePodSecurity(floor))
	}
	for _, rule := range switchRules {
		if _, ok := annotations[Key(rule)]; ok {
			g.Forbidden = append(g.Forbidden, rule)
		}
	}
	for _, rule := range listRules {
		if allowed, ok := annotations[Key(rule)]; ok {
			g.SetList(rule, List{split(allowed, ","), annotations[DefaultKey(rule)], annotations[ClusterDefaultKey(rule)]})
		}
	}
	return g
}

// SetList puts an allow-list in force.
func (g *Grant) SetList(rule v1alpha1.RuleID, list List) {
	if g.Lists == nil {
		g.Lists = map[v1alpha1.RuleID]List{}
	}
	g.Lists[rule] = list
}

// StateOf returns a namespace's state, which is empty until it is stamped or granted.
func StateOf(namespace *metav1.ObjectMeta) v1alpha1.NamespaceState {
	return v1alpha1.NamespaceState(namespace.Labels[v1alpha1.StateLabel])
}

// OpenFor reports whether a namespace was opened as one of the tenant's.
func OpenFor(namespace *metav1.ObjectMeta, tenant string) bool {
	return StateOf(namespace) == v1alpha1.NamespaceOpen && namespace.Annotations[TenantKey] == tenant
}

func split(text, separator string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, separator)
}
