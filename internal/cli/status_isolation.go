package cli

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/isolation"
	"bulkhead.dev/bulkhead/internal/tally"
)

func (s *clusterStatus) hasIsolationFindings(strict bool) bool {
	i := s.Isolation
	return i.NotIsolated.Count+i.Stuck.Count+i.UnfitNodes.Count+s.misdeclaredPools().Count > 0 ||
		strict && i.Unknown.Count+i.UnmeasuredNodes.Count > 0
}

func (s *clusterStatus) misdeclaredPools() (pools v1alpha1.Findings) {
	for _, pool := range s.Pools {
		if meta.IsStatusConditionFalse(pool.Conditions, v1alpha1.ConditionIDsAsDeclared) {
			tally.Addf(&pools, "%s: %s", pool.Name, meta.FindStatusCondition(pool.Conditions, v1alpha1.ConditionIDsAsDeclared).Message)
		}
	}
	return pools
}

func (s *clusterStatus) writeIsolationHeadline(p *page) {
	if i := s.Isolation; s.ObservedGeneration > 0 {
		p.row("Pods:", isolation.Headline(v1alpha1.VerdictCounts{
			Isolated: i.Isolated, Exempt: i.Exempt.Count, NotIsolated: i.NotIsolated.Count, Unknown: i.Unknown.Count,
		}))
	}
}

func (s *clusterStatus) writeIsolationFindings(p *page) {
	i := s.Isolation
	p.findings("Pods that are not isolated", i.NotIsolated)
	p.findings("Pods that cannot start in their user namespace", i.Stuck)
	p.findings("Nodes that are unfit for user namespaces (bulkhead node check says how to mend each)", i.UnfitNodes)
	p.findings("Pools that measure differently from what they declare", s.misdeclaredPools())
	p.findings("Nodes that are not measured (bulkhead install --image runs the agent)", i.UnmeasuredNodes)
	p.findings("Pods whose isolation is unknown", i.Unknown)
	p.findings("Pods on the host by exemption", i.Exempt)
}
