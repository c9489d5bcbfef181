package report

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	nodeutil "k8s.io/component-helpers/node/util"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/bootstrap"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
	"bulkhead.dev/bulkhead/internal/isolation"
	"bulkhead.dev/bulkhead/internal/tally"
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

func (r *Report) addNodes() {
	capacity := r.Cluster.Report()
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
	var allPods []corev1.Pod
	var down v1alpha1.Findings
	pools := map[string]nodeRow{}
	for i := range r.Cluster.Nodes {
		node := &r.Cluster.Nodes[i]
		pods := r.podsOn(node.Name)
		allPods = append(allPods, pods...)
		row := nodeRow{Name: node.Name, Caption: join(verdicts[node.Name].Pools)}
		measured := isolation.NewCluster(r.Cluster.Nodes[i:i+1], pods, reports[node.Name], r.ReadAt).Status(r.Profile.usesUserNamespaces)

		var current v1alpha1.NodeReportSpec
		for _, report := range reports[node.Name] {
			if owners := report.OwnerReferences; len(owners) == 0 || owners[0].UID == node.UID {
				current = report.Spec.Current(r.ReadAt)
			}
		}
		if _, ready := nodeutil.GetNodeCondition(&node.Status, corev1.NodeReady); ready == nil || ready.Status != corev1.ConditionTrue {
			row.Readiness = bar{{"unknown", "down", 1}}
			tally.Addf(&down, "%s", node.Name)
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

	measured := isolation.NewCluster(r.Cluster.Nodes, allPods, r.NodeReports, r.ReadAt).Status(r.Profile.usesUserNamespaces)
	r.finding("nodes", "Pods that are not isolated", measured.NotIsolated)
	r.finding("nodes", "Nodes that are unfit for user namespaces", measured.UnfitNodes)
	r.finding("nodes", "Pods that cannot start in their user namespace", measured.Stuck)
	r.finding("nodes", "Nodes that take more pods than they have addresses for", capacity.Summary.Overcommitted)
	r.finding("nodes", "Pods that are stuck without an address", capacity.Summary.StuckPods)
	r.unknown("nodes", "Nodes that are down", down)
	r.unknown("nodes", "Nodes that no agent measures", measured.UnmeasuredNodes)
	r.unknown("nodes", "Pods whose isolation is unknown", measured.Unknown)
	r.unknown("nodes", "Nodes whose addresses are unknown", capacity.Summary.Unknown)
	for _, warning := range capacity.Warnings {
		r.unknown("nodes", "Part of the cluster could not be read", single(warning))
	}
}

func (r *Report) podsOn(node string) []corev1.Pod {
	pods := make([]corev1.Pod, len(r.Cluster.Pods[node]))
	for i, pod := range r.Cluster.Pods[node] {
		pods[i] = corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}, Spec: corev1.PodSpec{NodeName: node}}
	}
	return pods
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
