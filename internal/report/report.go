// Package report turns the evidence about a cluster into one HTML page for a security reviewer.
package report

import (
	"slices"
	"time"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/conform"
	"bulkhead.dev/bulkhead/internal/tally"
)

// Report is what the page shows.
type Report struct {
	*Evidence
	// Findings do not hold, and Unknowns could not be measured.
	Findings, Unknowns []Finding

	Profile profileView
	Preview *previewView
	Map     tenantMap
	Nodes   nodesView
	Checks  checksView
}

// Finding is one kind of trouble, with a count and examples.
type Finding struct {
	// Section is the id of the part of the page that has more.
	Section           string `json:"section"`
	Title             string `json:"title"`
	v1alpha1.Findings `json:",inline"`
}

// New works out a report. It changes none of the evidence.
func New(evidence *Evidence) *Report {
	r := &Report{Evidence: evidence, Findings: []Finding{}, Unknowns: []Finding{}}
	r.addProfile()
	r.addChecks()
	r.addNodes()
	r.addTenants()
	r.addPreview()
	return r
}

func (r *Report) finding(section, title string, findings v1alpha1.Findings) {
	if findings.Count > 0 {
		r.Findings = append(r.Findings, Finding{section, title, findings})
	}
}

func (r *Report) unknown(section, title string, findings v1alpha1.Findings) {
	if findings.Count > 0 {
		r.Unknowns = append(r.Unknowns, Finding{section, title, findings})
	}
}

func single(text string) (findings v1alpha1.Findings) {
	tally.Addf(&findings, "%s", text)
	return findings
}

// staleAfter is the age at which conformance results no longer speak for the cluster.
const staleAfter = 30 * 24 * time.Hour

type checksView struct {
	Bar bar
	// Open are the checks that failed or are unknown, in that order. Groups have all checks.
	Open   []conform.Result
	Groups []checkGroup
}

type checkGroup struct {
	Name   string
	Checks []conform.Result
}

func (r *Report) addChecks() {
	results := r.Conformance
	if results == nil {
		r.unknown("conformance", "Behaviour was not tested", single("pass the output of bulkhead conform -o json with --conformance"))
		return
	}
	r.Checks.Bar = newBar(
		part{"pass", "passed", int(results.Passed)}, part{"fail", "failed", int(results.Failed)},
		part{"unknown", "unknown", int(results.Unknown)}, part{"neutral", "skipped", int(results.Skipped)})

	var failed, unknown, skipped v1alpha1.Findings
	for _, result := range results.Checks {
		switch result.Outcome {
		case v1alpha1.OutcomeFail:
			tally.Addf(&failed, "%s: %s", result.ID, result.Detail)
			r.Checks.Open = slices.Insert(r.Checks.Open, int(failed.Count)-1, result)
		case v1alpha1.OutcomeUnknown:
			tally.Addf(&unknown, "%s: %s", result.ID, result.Detail)
			r.Checks.Open = append(r.Checks.Open, result)
		case conform.OutcomeSkipped:
			tally.Addf(&skipped, "%s", result.ID)
		}
		if groups := r.Checks.Groups; len(groups) == 0 || groups[len(groups)-1].Name != result.Group {
			r.Checks.Groups = append(r.Checks.Groups, checkGroup{Name: result.Group})
		}
		group := &r.Checks.Groups[len(r.Checks.Groups)-1]
		group.Checks = append(group.Checks, result)
	}
	r.finding("conformance", "Conformance checks that failed", failed)
	r.unknown("conformance", "Conformance checks that could not tell", unknown)
	r.unknown("conformance", "Conformance checks that were skipped", skipped)

	switch {
	case results.Profile != r.Profile.Name:
		r.unknown("conformance", "The conformance results are out of date", single("they are from the time of "+results.Profile))
	case r.ReadAt.Sub(results.StartedAt) > staleAfter:
		r.unknown("conformance", "The conformance results are out of date", single("they are from "+timestamp(results.StartedAt)))
	}
}
