package evaluate

import (
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/cel/environment"

	"bulkhead.dev/bulkhead/internal/policy"
)

var declarations = cel.OptionalVariableDeclarations{HasAuthorizer: true}

type mutation struct {
	compiler *cel.CompositedCompiler
	patcher  patch.Patcher
}

func newCompiler(variables []admissionv1.Variable) (*cel.CompositedCompiler, error) {
	compiler, err := cel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	if err != nil {
		return nil, err
	}
	for _, variable := range variables {
		accessor := &validating.Variable{Name: variable.Name, Expression: variable.Expression}
		if result := compiler.CompileAndStoreVariable(accessor, declarations, environment.NewExpressions); result.Error != nil {
			return nil, fmt.Errorf("variable %s: %w", variable.Name, result.Error)
		}
	}
	return compiler, nil
}

func compileMutating(p policy.Mutating) (mutation, error) {
	compiler, err := newCompiler(p.Spec.Variables)
	if err != nil {
		return mutation{}, fmt.Errorf("policy %s: %w", p.Name, err)
	}
	withPatchTypes := declarations
	withPatchTypes.HasPatchTypes = true
	expression := &patch.JSONPatchCondition{Expression: p.Spec.Mutations[0].JSONPatch.Expression}
	compiled := compiler.CompileMutatingEvaluator(expression, withPatchTypes, environment.NewExpressions)
	if err := errors.Join(compiled.CompilationErrors()...); err != nil {
		return mutation{}, fmt.Errorf("policy %s: %w", p.Name, err)
	}
	return mutation{compiler, patch.NewJSONPatcher(compiled)}, nil
}

func compileValidating(p policy.Validating) (validating.Validator, error) {
	compiler, err := newCompiler(p.Spec.Variables)
	if err != nil {
		return nil, fmt.Errorf("policy %s: %w", p.Name, err)
	}
	var checks, messages []cel.ExpressionAccessor
	for _, validation := range p.Spec.Validations {
		checks = append(checks, &validating.ValidationCondition{Expression: validation.Expression, Reason: validation.Reason})
		messages = append(messages, &validating.MessageExpressionCondition{MessageExpression: validation.MessageExpression})
	}
	compile := func(expressions []cel.ExpressionAccessor) cel.ConditionEvaluator {
		compiled := compiler.CompileCondition(expressions, declarations, environment.NewExpressions)
		err = errors.Join(err, errors.Join(compiled.CompilationErrors()...))
		return compiled
	}
	validator := validating.NewValidator(compile(checks), nil, compile(nil), compile(messages), new(admissionv1.Fail), nil)
	if err != nil {
		return nil, fmt.Errorf("policy %s: %w", p.Name, err)
	}
	return validator, nil
}
