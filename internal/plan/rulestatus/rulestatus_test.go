package rulestatus

import (
	"fmt"
	"testing"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/plan/inventory"
)

func TestInNamespaces(t *testing.T) {
	var rule plan.Rule
	rule.Kind, rule.Name = v1alpha1.KindNamespaceTemplate, "t"
	applies := []inventory.Source{rule.Source()}
	for _, tc := range []struct {
		unvisited int
		visited   []Outcome
		want      string
	}{
		{2, nil, "needed 0/2"},
		{1, []Outcome{{Sources: applies}}, "inprogress 1/2"},
		{0, []Outcome{{Sources: applies, Pending: true}}, "inprogress 0/1"},
		{0, []Outcome{{Sources: applies}, {}}, "enforced 1/1"},
		{0, []Outcome{{Sources: applies, Problems: []plan.Problem{{Source: inventory.Source{Name: "other"}}}}}, "enforced 1/1"},
		{9, []Outcome{{Sources: applies, Problems: []plan.Problem{{Source: rule.Source()}}}}, "error 0/10"},
		{0, []Outcome{{Sources: applies, Failure: "no grant"}}, "error 0/1"},
	} {
		var count Count
		for range tc.unvisited {
			count.Unvisited("n")
		}
		for _, outcome := range tc.visited {
			count.Visited("n", outcome)
		}
		progress := count.InNamespaces(rule)
		if got := fmt.Sprintf("%s %d/%d", progress.State, progress.Done, progress.Total); got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestEnforced(t *testing.T) {
	for _, tc := range []struct {
		kind  string
		state v1alpha1.RuleState
		want  string
	}{
		{"WorkloadPolicy", "enforced", "Enforced: p is enforced"},
		{"WorkloadPolicy", "needed", "InProgress: p is being applied"},
		{"NamespaceTemplate", "error", "Failed: NamespaceTemplate r: why"},
		{"BootstrapPolicy", "none", "Enforced: p is enforced, apart from what is not up to Bulkhead: BootstrapPolicy r (not confirmed)"},
	} {
		rule := v1alpha1.RuleStatus{RuleReference: v1alpha1.RuleReference{Kind: tc.kind, Name: "r"}, RuleProgress: v1alpha1.RuleProgress{State: tc.state, Message: "why"}}
		if got := Enforced("p", []v1alpha1.RuleStatus{rule}, "", false); got.Reason+": "+got.Message != tc.want {
			t.Errorf("%+v: got %+v", tc, got)
		}
	}
}
