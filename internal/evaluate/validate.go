package evaluate

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/policy"
)

// Violation is a check that a request fails.
type Violation struct {
	Policy string
	// Rule is the id that ends the message, if one does.
	Rule    v1alpha1.RuleID
	Message string
	// Warning is set where the request is admitted all the same.
	Warning bool
}

// Validator applies validating policies. It is safe for concurrent use.
type Validator struct{ policies []validatingPolicy }

type validatingPolicy struct {
	name string
	warn bool
	constraints
	compile func() (*validation, error)
}

// NewValidator takes policies, and compiles each when it first matches a request.
func NewValidator(policies ...policy.Validating) (*Validator, error) {
	v := &Validator{}
	for _, p := range policies {
		match, err := newConstraints(p.Spec.MatchConstraints)
		if err != nil {
			return nil, fmt.Errorf("policy %s: %w", p.Name, err)
		}
		compile := sync.OnceValues(func() (*validation, error) { return compileValidating(p) })
		v.policies = append(v.policies, validatingPolicy{p.Name, p.Warn, match, compile})
	}
	return v, nil
}

// Validate returns every violation, where the API server tells only of its first refusal.
func (v *Validator) Validate(ctx context.Context, r Request) ([]Violation, error) {
	var violations []Violation
	for _, p := range v.policies {
		found, err := p.validate(ctx, r)
		if err != nil {
			return nil, err
		}
		violations = append(violations, found...)
	}
	return violations, ctx.Err()
}

var ruleSuffix = regexp.MustCompile(` \[([a-z-]+)\]$`)

func (p validatingPolicy) validate(ctx context.Context, r Request) ([]Violation, error) {
	if matches, err := p.match(r, r.GetObject()); !matches {
		return nil, err
	}
	compiled, err := p.compile()
	if err != nil {
		return nil, err
	}
	denials := func(validator validating.Validator) []validating.PolicyDecision {
		result := validator.Validate(ctx, r.GetResource(), r.versioned(), nil, r.namespaceObject(), celconfig.RuntimeCELCostBudget, r.authorizer())
		return slices.DeleteFunc(result.Decisions, func(d validating.PolicyDecision) bool { return d.Action != validating.ActionDeny })
	}
	if len(denials(compiled.silent)) == 0 {
		return nil, nil
	}
	var violations []Violation
	for _, denial := range denials(compiled.worded) {
		violation := Violation{Policy: p.name, Message: denial.Message, Warning: p.warn}
		if found := ruleSuffix.FindStringSubmatch(denial.Message); found != nil {
			violation.Rule = v1alpha1.RuleID(found[1])
		}
		violations = append(violations, violation)
	}
	return violations, nil
}
