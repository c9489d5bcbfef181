package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

var (
	profileStanding = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "bulkhead_profile_standing",
		Help: "1 for the enforced profile and its standing in the version matrix: Supported, Unsupported, Deprecated or Unlisted.",
	}, []string{"profile", "standing"})
	ruleState = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "bulkhead_rule_state",
		Help: "1 for each rule in force and its state: none, needed, inprogress, enforced or error.",
	}, []string{"group", "kind", "name", "state"})
	profileEnforced = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "bulkhead_profile_enforced",
		Help: "1 if every rule of the profile in force that the controller applies holds, else 0.",
	}, []string{"profile"})
	namespacesByState = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "bulkhead_namespaces",
		Help: "Namespaces by state: open, closed or exempt.",
	}, []string{"state"})
	populationSeconds = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
		Name:    "bulkhead_namespace_population_seconds",
		Help:    "Time from the controller's first look at a closed namespace to its opening.",
		Buckets: prometheus.ExponentialBuckets(0.005, 2, 14),
	})
	podsByVerdict = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "bulkhead_pods",
		Help: "Pods on nodes, by what the kernel says of their users: isolated, exempt, notIsolated or unknown.",
	}, []string{"verdict"})
	stuckPods = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "bulkhead_user_namespace_stuck_pods",
		Help: "Pods that cannot start in their user namespace.",
	})
	unfitNodes = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "bulkhead_unfit_nodes",
		Help: "Nodes that cannot start a pod in a user namespace, while the profile uses user namespaces.",
	})
	unmeasuredNodes = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "bulkhead_unmeasured_nodes",
		Help: "Linux nodes with no report from an agent, or one that has expired.",
	})
)

func publishMetrics(s *summary) {
	profileStanding.Reset()
	profileEnforced.Reset()
	ruleState.Reset()
	if s.Enforce != "" {
		profileStanding.WithLabelValues(s.Enforce, s.supported(s.Enforce).Reason).Set(1)
		if enforced := profileEnforced.WithLabelValues(s.Enforce); s.enforced.Status == metav1.ConditionTrue {
			enforced.Set(1)
		}
	}
	namespacesByState.WithLabelValues(string(v1alpha1.NamespaceOpen)).Set(float64(s.Namespaces.Open))
	namespacesByState.WithLabelValues(string(v1alpha1.NamespaceClosed)).Set(float64(s.Namespaces.Closed.Count))
	namespacesByState.WithLabelValues(string(v1alpha1.NamespaceExempt)).Set(float64(s.Namespaces.Exempt))
	for _, rule := range s.Rules {
		ruleState.WithLabelValues(rule.APIGroup, rule.Kind, rule.Name, string(rule.State)).Set(1)
	}
	for verdict, count := range map[v1alpha1.IsolationVerdict]int32{
		v1alpha1.VerdictIsolated: s.Isolation.Isolated, v1alpha1.VerdictExempt: s.Isolation.Exempt.Count,
		v1alpha1.VerdictNotIsolated: s.Isolation.NotIsolated.Count, v1alpha1.VerdictUnknown: s.Isolation.Unknown.Count,
	} {
		podsByVerdict.WithLabelValues(string(verdict)).Set(float64(count))
	}
	stuckPods.Set(float64(s.Isolation.Stuck.Count))
	unfitNodes.Set(float64(s.Isolation.UnfitNodes.Count))
	unmeasuredNodes.Set(float64(s.Isolation.UnmeasuredNodes.Count))
}
