package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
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
)

func publishMetrics(s *summary) {
	profileStanding.Reset()
	ruleState.Reset()
	if s.Enforce != "" {
		profileStanding.WithLabelValues(s.Enforce, s.supported(s.Enforce).Reason).Set(1)
	}
	for _, rule := range s.Rules {
		ruleState.WithLabelValues(rule.APIGroup, rule.Kind, rule.Name, string(rule.State)).Set(1)
	}
}
