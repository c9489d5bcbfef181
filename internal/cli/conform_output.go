package cli

import (
	"cmp"
	"strings"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/conform"
)

func writeConformance(p *page, results *conform.Results, verbose bool) {
	p.row("OUTCOME", "GROUP", "CHECK", "WHAT SHOULD HOLD")
	for _, result := range results.Checks {
		switch result.Outcome {
		case conform.OutcomeSkipped:
		case v1alpha1.OutcomePass:
			p.row(result.Outcome, result.Group, result.ID, result.Title)
			if result.Detail != "" {
				p.row("", "", "", "  ("+result.Detail+")")
			}
		default:
			p.row(strings.ToUpper(string(result.Outcome)), result.Group, result.ID, result.Title)
		}
	}
	for _, result := range results.Checks {
		if result.Outcome != conform.OutcomeSkipped && (verbose || result.Outcome != v1alpha1.OutcomePass) {
			writeAttempts(p, result, verbose)
		}
	}
	p.linef("")
	tenants := "Tenants"
	if results.Like != "" {
		tenants += " like " + results.Like
	}
	p.linef("%s on %s, under %s: %s.", tenants, cmp.Or(strings.Join(results.Pools, ", "), "any node"), results.Profile, results.Summary())
}

func writeAttempts(p *page, result conform.Result, verbose bool) {
	p.linef("")
	p.linef("%s: %s", result.ID, result.Outcome)
	explained := false
	for _, attempt := range result.Attempts {
		if verbose || attempt.Outcome != v1alpha1.OutcomePass {
			p.linef("  %s", attempt)
		}
		explained = explained || attempt.String() == result.Detail
	}
	if !explained && result.Outcome != v1alpha1.OutcomePass {
		p.linef("  %s", result.Detail)
	}
	if result.Outcome == v1alpha1.OutcomeFail {
		p.linef("  Reason: %s", result.Reason)
		p.linef("  Remedy: %s", result.Remedy)
	}
}

// conformList is the result of bulkhead conform --list.
type conformList struct {
	Checks []conform.Description `json:"checks"`
}

func newConformList(checks []conform.Check) conformList {
	var list conformList
	for _, check := range checks {
		list.Checks = append(list.Checks, check.Description)
	}
	return list
}

func (l conformList) write(p *page) {
	p.row("GROUP", "CHECK", "BENCHMARK", "WHAT SHOULD HOLD")
	for _, check := range l.Checks {
		p.row(check.Group, check.ID, cmp.Or(check.Benchmark, "-"), check.Title)
	}
}

// conformSwept is the result of bulkhead conform --cleanup.
type conformSwept struct {
	// Removed are the ids of the runs.
	Removed []string `json:"removed"`
}

func (s conformSwept) write(p *page) {
	if len(s.Removed) == 0 {
		p.linef("No killed run has left anything.")
		return
	}
	p.linef("Removed what killed runs left: %s.", strings.Join(s.Removed, ", "))
}
