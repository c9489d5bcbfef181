package conform

import (
	"fmt"
	"slices"
	"time"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// OutcomeSkipped is the outcome of a check that was not selected.
const OutcomeSkipped v1alpha1.Outcome = "skipped"

// Results is what a run found.
type Results struct {
	StartedAt time.Time `json:"startedAt"`
	// ClusterID is the UID of the namespace kube-system.
	ClusterID  string `json:"clusterID"`
	Kubernetes string `json:"kubernetes"`
	Profile    string `json:"profile"`
	// Like is the tenant whose settings the throwaway ones had.
	Like string `json:"like,omitempty"`
	// Pools are those that the throwaway tenants could use. It is empty if they could use any node.
	Pools []string `json:"pools"`

	v1alpha1.OutcomeCounts `json:",inline"`
	Skipped                int32 `json:"skipped"`
	// Checks has every check, also those that were skipped.
	Checks []Result `json:"checks"`
}

// Result is how one check ended.
type Result struct {
	Description `json:",inline"`
	Outcome     v1alpha1.Outcome `json:"outcome"`
	// Detail says why a check did not pass, or what a pass leaves open.
	Detail   string    `json:"detail,omitempty"`
	Seconds  float64   `json:"seconds"`
	Attempts []Attempt `json:"attempts"`
}

// Attempt is one thing that a check tried, and what came of it.
type Attempt struct {
	What    string           `json:"what"`
	Outcome v1alpha1.Outcome `json:"outcome"`
	Detail  string           `json:"detail"`
}

func (a Attempt) String() string { return a.What + ": " + a.Detail }

// Add appends a result, and counts it.
func (r *Results) Add(result Result) {
	r.Checks = append(r.Checks, result)
	switch result.Outcome {
	case v1alpha1.OutcomePass:
		r.Passed++
	case v1alpha1.OutcomeFail:
		r.Failed++
	case OutcomeSkipped:
		r.Skipped++
	default:
		r.Unknown++
	}
}

// Summary gives the counts in words.
func (r *Results) Summary() string {
	summary := fmt.Sprintf("%d passed, %d failed, %d unknown", r.Passed, r.Failed, r.Unknown)
	if r.Skipped > 0 {
		summary += fmt.Sprintf(", %d skipped", r.Skipped)
	}
	return summary
}

// conclude gives a check's outcome and detail. One hole is a failure whatever else went wrong, and a check that did
// not finish, or tried nothing, is no pass.
func conclude(attempts []Attempt, caveat string, err error) (v1alpha1.Outcome, string) {
	for _, outcome := range []v1alpha1.Outcome{v1alpha1.OutcomeFail, v1alpha1.OutcomeUnknown} {
		if at := slices.IndexFunc(attempts, func(a Attempt) bool { return a.Outcome == outcome }); at >= 0 {
			return outcome, attempts[at].String()
		}
	}
	switch {
	case err != nil:
		return v1alpha1.OutcomeUnknown, err.Error()
	case len(attempts) == 0:
		return v1alpha1.OutcomeUnknown, "there was nothing to try"
	}
	return v1alpha1.OutcomePass, caveat
}
