package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/bootstrap"
	"bulkhead.dev/bulkhead/internal/evaluate"
	"bulkhead.dev/bulkhead/internal/glob"
	"bulkhead.dev/bulkhead/internal/intree"
	"bulkhead.dev/bulkhead/internal/manifest"
	"bulkhead.dev/bulkhead/internal/policy"
	"bulkhead.dev/bulkhead/internal/tenancy"
)

// checkOwn checks one of Bulkhead's objects, which its CRD has accepted.
func (c *checker) checkOwn(ctx context.Context, s *subject, object evaluate.Object) error {
	switch object := object.(type) {
	case *v1alpha1.SecurityProfileSelector:
		c.checkSelector(s, object.Spec)
	case *v1alpha1.SecurityProfile:
		for i, rule := range object.Spec.Rules {
			if !rule.Foreign() {
				c.refer(s, fmt.Sprintf("spec.rules[%d].name", i), rule.Kind, rule.Name)
			}
		}
	case *v1alpha1.Tenant:
		if object.Spec.Pools != nil {
			c.checkPools(s, object.Spec.Pools, object)
		}
	case *v1alpha1.NamespaceTemplate:
		c.checkNamespaceTemplate(s, object)
	case *v1alpha1.ClusterTemplate:
		c.checkClusterTemplate(s, object)
	case *v1alpha1.BootstrapPolicy:
		if all, ok := errors.AsType[utilerrors.Aggregate](bootstrap.Validate(object)); ok {
			for _, err := range all.Errors() {
				path := ""
				if at, ok := errors.AsType[*field.Error](err); ok {
					path = at.Field
				}
				s.addf(Error, string(manifest.CauseSchema), path, "%v", err)
			}
		}
	}
	return c.checkShipped(ctx, s, object)
}

// refer reports whether the cluster has one of Bulkhead's objects that a field names, and tells if it does not.
func (c *checker) refer(s *subject, path, kind, name string) bool {
	switch {
	case c.cluster.Lookup(kind, name) != nil:
		return true
	case c.cluster.Standalone:
		s.addf(Unknown, intree.RuleNotInFiles, path, "%s %s is in none of the files; pass --config with what the cluster has", kind, name)
	default:
		s.addf(Error, ruleReference, path, "there is no %s %s; %s", kind, name, manifest.Suggest(name, c.cluster.Names(kind), "add it, or name another"))
	}
	return false
}

func (c *checker) checkSelector(s *subject, spec v1alpha1.SecurityProfileSelectorSpec) {
	if spec.Enforce != "" && c.refer(s, "spec.enforce", v1alpha1.KindSecurityProfile, spec.Enforce) {
		if _, err := c.cluster.Configuration.Plan(spec.Enforce, c.cluster.TemplateScope); err != nil {
			s.addf(Error, ruleReference, "spec.enforce", "the profile cannot be enforced until this is mended: %v", err)
		}
		c.checkStanding(s, Error, "spec.enforce", spec.Enforce)
	}
	if spec.Preview != "" && c.refer(s, "spec.preview", v1alpha1.KindSecurityProfile, spec.Preview) {
		c.checkStanding(s, Warning, "spec.preview", spec.Preview)
	}
	if spec.Pools != nil {
		c.checkPools(s, spec.Pools, nil)
	}
	for i, exception := range spec.Exceptions {
		for j, rule := range exception.Rules {
			if kind, name, isTemplate := strings.Cut(string(rule), "/"); isTemplate {
				c.refer(s, fmt.Sprintf("spec.exceptions[%d].rules[%d]", i, j), kind, name)
			}
		}
	}
}

func (c *checker) checkPools(s *subject, access *v1alpha1.PoolAccess, tenant *v1alpha1.Tenant) {
	names, complete := c.cluster.Names(v1alpha1.KindPool), true
	for i, pattern := range access.Allowed {
		path := fmt.Sprintf("spec.pools.allowed[%d]", i)
		if !strings.Contains(string(pattern), "*") {
			complete = c.refer(s, path, v1alpha1.KindPool, string(pattern)) && complete
		} else if !c.cluster.Standalone && !slices.ContainsFunc(names, func(name string) bool { return glob.MatchAny(access.Allowed[i:i+1], name) }) {
			s.addf(Warning, ruleReference, path, "%s matches no Pool; add one, or remove the pattern", pattern)
		}
	}
	for i, name := range access.Default {
		if !slices.Contains(access.Allowed, v1alpha1.NamePattern(name)) { // else it has been looked up
			complete = c.refer(s, fmt.Sprintf("spec.pools.default[%d]", i), v1alpha1.KindPool, name) && complete
		}
	}
	if complete && len(names) == len(c.cluster.Pools) { // or the problems would repeat what is told of the missing and the broken
		_, problems := tenancy.NewPools(c.cluster.Pools).With(c.cluster.Facts.Pools).Place(access, tenant)
		for _, problem := range problems {
			s.addf(Error, ruleReference, "spec.pools", "%s", problem)
		}
	}
}

func compileShippedPolicy() (*evaluate.Validator, error) {
	return evaluate.NewValidator(policy.Shipped())
}

// checkShipped judges an object with a shipped one's name as applied over that.
func (c *checker) checkShipped(ctx context.Context, s *subject, object evaluate.Object) error {
	shipped := c.cluster.Shipped(s.Kind, s.Name)
	if shipped == nil {
		return nil
	}
	validator, err := c.shippedPolicy()
	if err != nil {
		return err
	}
	object.SetLabels(labels.Merge(shipped.GetLabels(), object.GetLabels()))
	violations, err := validator.Validate(ctx, evaluate.Request{Attributes: evaluate.Write(object, shipped, evaluate.Someone)})
	for _, violation := range violations {
		level, rule, message := describe(violation)
		s.addf(level, rule, "metadata.name", "%s", message)
	}
	return err
}
