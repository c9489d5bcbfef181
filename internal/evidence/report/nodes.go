package report

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	nodeutil "k8s.io/component-helpers/node/util"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
	"bulkhead.dev/bulkhead/internal/evidence/findings"
	"bulkhead.dev/bulkhead/internal/node/bootstrap"
	"bulkhead.dev/bulkhead/internal/node/isolation"
	"bulkhead.dev/bulkhead/internal/object/workload"
)

const (
	// maxNodeRows and maxPoolRows are how many are shown before the rest is folded away.
	maxNodeRows = 12
	maxPoolRows = 8
)

type nodesView struct {
	// Total adds up all nodes. Pools does so by pool, where there are too many nodes to take in.
	Total nodeRow
	Pools folded[nodeRow]
	// Nodes has the worst first.
	Nodes folded[nodeRow]
}

// addNodes notes what it finds in the review, and returns what the agents measured.
func (r *Report) addNodes(review *findings.Review) v1alpha1.IsolationStatus {
	capacity := r.Cluster.Report()
	review.Capacity, review.Unread = capacity.Summary, capacity.Warnings
	verdicts := map[string]audit.Node{}
	for _, verdict := range capacity.Items {
		verdicts[verdict.Name] = verdict
	}
	reports := map[string][]v1alpha1.NodeReport{}
	for _, report := range r.NodeReports {
		reports[report.Name] = []v1alpha1.NodeReport{report}
	}
	revisions := r.bootstrapRevisions()

	var rows []nodeRow
	var allPods []*workload.Placed
	pools := map[string]nodeRow{}
	for i := range r.Cluster.Nodes {
		node := &r.Cluster.Nodes[i]
		pods := r.Cluster.Pods[node.Name]
		allPods = append(allPods, pods...)
		row := nodeRow{Name: node.Name, Caption: join(verdicts[node.Name].Pools)}
		measured := isolation.NewFleet(r.Cluster.Nodes[i:i+1], pods, reports[node.Name], r.Review.ReadAt).Status(r.Profile.usesUserNamespaces)

		var current v1alpha1.NodeReportSpec
		for _, report := range reports[node.Name] {
			if owners := report.OwnerReferences; len(owners) == 0 || owners[0].UID == node.UID {
				current = report.Spec.Current(r.Review.ReadAt)
			}
		}
		if _, ready := nodeutil.GetNodeCondition(&node.Status, corev1.NodeReady); ready == nil || ready.Status != corev1.ConditionTrue {
			row.Readiness = bar{{"unknown", "down", 1}}
			review.DownNodes = append(review.DownNodes, node.Name)
		} else {
			row.setReadiness(current.UserNamespaces, r.Profile.usesUserNamespaces)
		}
		row.setHardening(current.Bootstrap, revisions)
		row.setIsolation(measured)
		row.setCapacity(verdicts[node.Name])

		rows = append(rows, row)
		r.Nodes.Total.add(row)
		memberships := verdicts[node.Name].Pools
		if len(memberships) == 0 {
			memberships = []string{"(no pool)"}
		}
		for _, name := range memberships {
			pool := pools[name]
			pool.add(row)
			pool.Name, pool.Caption = name, count(pool.Readiness.Total(), "node", "nodes")
			pools[name] = pool
		}
	}
	slices.SortFunc(rows, worstFirst)
	r.Nodes.Nodes = fold(rows, maxNodeRows)
	if len(rows) > maxNodeRows {
		r.Nodes.Pools = fold(slices.SortedFunc(maps.Values(pools), func(a, b nodeRow) int {
			return cmp.Or(b.Readiness.Total()-a.Readiness.Total(), worstFirst(a, b))
		}), maxPoolRows)
	}
	return isolation.NewFleet(r.Cluster.Nodes, allPods, r.NodeReports, r.Review.ReadAt).Status(r.Profile.usesUserNamespaces)
}

// bootstrapRevisions identifies the bootstrap rules in force. A report on any others does not count.
func (r *Report) bootstrapRevisions() []string {
	revisions := sets.New[string]()
	if r.InForce != nil && r.InForce.Profile != nil {
		for _, rule := range r.InForce.Profile.Rules {
			if rule.Bootstrap != nil {
				revisions.Insert(bootstrap.Revision(&v1alpha1.BootstrapPolicy{Spec: *rule.Bootstrap}))
			}
		}
	}
	return sets.List(revisions)
}
