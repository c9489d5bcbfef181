package cluster

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestNodeReady(t *testing.T) {
	tests := map[string]struct {
		ready corev1.ConditionStatus
		taint string
		want  bool
	}{
		"ready":                 {ready: corev1.ConditionTrue, want: true},
		"dedicated to a pool":   {ready: corev1.ConditionTrue, taint: "pool", want: true},
		"cordoned":              {ready: corev1.ConditionTrue, taint: corev1.TaintNodeUnschedulable, want: true},
		"ready, still tainted":  {ready: corev1.ConditionTrue, taint: corev1.TaintNodeNotReady},
		"not ready":             {ready: corev1.ConditionFalse},
		"yet to report its own": {},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			var node corev1.Node
			if test.ready != "" {
				node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: test.ready}}
			}
			if test.taint != "" {
				node.Spec.Taints = []corev1.Taint{{Key: test.taint}}
			}
			if err := nodeReady(&node); (err == nil) != test.want {
				t.Errorf("nodeReady = %v, want ready = %t", err, test.want)
			}
		})
	}
}
