package isolation

import (
	"cmp"
	"fmt"
	"strings"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// Count counts results by verdict.
func Count(results []Result) v1alpha1.VerdictCounts {
	var counts v1alpha1.VerdictCounts
	for _, result := range results {
		switch result.Verdict {
		case v1alpha1.VerdictIsolated:
			counts.Isolated++
		case v1alpha1.VerdictExempt:
			counts.Exempt++
		case v1alpha1.VerdictNotIsolated:
			counts.NotIsolated++
		case v1alpha1.VerdictUnknown:
			counts.Unknown++
		}
	}
	return counts
}

// Headline sums counts up, as in "212 of 214 pods isolated; 2 exempt".
func Headline(counts v1alpha1.VerdictCounts) string {
	var rest []string
	note := func(count int32, what string) {
		if count > 0 {
			rest = append(rest, fmt.Sprint(count, " ", what))
		}
	}
	note(counts.NotIsolated, "not isolated")
	note(counts.Unknown, "unknown")
	note(counts.Exempt, "on the host by exemption")
	headline := fmt.Sprintf("%d of %d pods isolated", counts.Isolated, counts.Isolated+counts.Exempt+counts.NotIsolated+counts.Unknown)
	if len(rest) == 0 {
		return headline
	}
	return headline + "; " + strings.Join(rest, ", ")
}

// Report returns the results of Judge as they are kept in a NodeReport, without a time.
func Report(fitness Fitness, results []Result) *v1alpha1.UserNamespaceReport {
	report := &v1alpha1.UserNamespaceReport{Fitness: fitness.Outcome, Findings: fitness.Findings, VerdictCounts: Count(results)}
	for _, result := range results {
		if len(report.Pods) < v1alpha1.MaxReportedPods {
			report.Pods = append(report.Pods, result.PodIsolation)
		}
		// The kernel outranks the settings, which some kubelets ignore.
		if !result.exact && result.IDs > 0 && result.IDs%v1alpha1.DefaultIDsPerPod == 0 {
			report.IDsPerPod = min(cmp.Or(report.IDsPerPod, result.IDs), result.IDs)
		}
	}
	report.IDsPerPod = cmp.Or(report.IDsPerPod, fitness.IDsPerPod)
	return report
}
