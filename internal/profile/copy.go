package profile

import (
	"fmt"
	"regexp"
	"strings"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

var (
	profileName   = regexp.MustCompile(`^([a-z0-9][-a-z0-9]{0,47})-([0-9]{1,4}\.[0-9]{1,4})-[0-9]{1,4}$`)
	versionSuffix = regexp.MustCompile(`-[0-9]+\.[0-9]+$`)
)

// Document is an object as it is kept in git, without status or anything else that a cluster adds.
type Document struct {
	APIVersion string                    `json:"apiVersion"`
	Kind       string                    `json:"kind"`
	Metadata   v1alpha1.TemplateMetadata `json:"metadata"`
	Spec       any                       `json:"spec"`
}

// Documents returns the profile's rules, then the profile.
func (r *Resolved) Documents() []Document {
	var documents []Document
	add := func(kind, name string, spec any) {
		documents = append(documents, Document{v1alpha1.GroupVersion.String(), kind, v1alpha1.TemplateMetadata{Name: name}, spec})
	}
	spec := v1alpha1.SecurityProfileSpec{Description: r.Description, Rules: []v1alpha1.RuleReference{}}
	for _, rule := range r.Rules {
		spec.Rules = append(spec.Rules, rule.RuleReference)
		if !rule.Foreign() {
			add(rule.Kind, rule.Name, rule.Spec())
		}
	}
	add(v1alpha1.KindSecurityProfile, r.Name, spec)
	return documents
}

// Copy returns the profile under another name, with rules of its own: in ours-1.0-0, isolated-1.0 becomes
// ours-isolated-1.0.
func (r *Resolved) Copy(name string) (*Resolved, error) {
	parts := profileName.FindStringSubmatch(name)
	if parts == nil {
		return nil, fmt.Errorf("%q is not NAME-MAJOR.MINOR-ENFORCER, such as our-profile-1.0-0", name)
	}
	copied := &Resolved{Name: name, Description: "A copy of " + r.Name + "."}
	taken := map[v1alpha1.RuleReference]bool{}
	for _, rule := range r.Rules {
		if !rule.Foreign() {
			original := rule.Name
			rule.Name = parts[1] + "-" + r.stem(rule) + "-" + parts[2]
			if taken[rule.RuleReference] {
				rule.Name = parts[1] + "-" + original + "-" + parts[2]
			}
			taken[rule.RuleReference] = true
		}
		copied.Rules = append(copied.Rules, rule)
	}
	return copied, nil
}

// stem returns a rule's name without its version and without the name of the profile that it was copied for.
func (r *Resolved) stem(rule Rule) string {
	stem := versionSuffix.ReplaceAllString(rule.Name, "")
	if parts := profileName.FindStringSubmatch(r.Name); parts != nil {
		return strings.TrimPrefix(stem, parts[1]+"-")
	}
	return stem
}
