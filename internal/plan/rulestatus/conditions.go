package rulestatus

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/object/tally"
	"bulkhead.dev/bulkhead/internal/plan/profile"
)

// The reasons for which a profile is not enforced.
const (
	ReasonNoProfile = "NoProfile"
	// ReasonBadProfile is for a selected profile that is missing or broken.
	ReasonBadProfile = "BadProfile"
	ReasonInProgress = "InProgress"
	ReasonFailed     = "Failed"
)

// Condition returns a condition that is true or false.
func Condition(kind string, holds bool, generation int64, reason, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: kind, Status: status, ObservedGeneration: generation, Reason: reason, Message: tally.Clip(message)}
}

// openStates puts those of a rule that is not enforced into words.
var openStates = map[v1alpha1.RuleState]string{
	v1alpha1.RuleNone: "not confirmed", v1alpha1.RuleNeeded: "not begun", v1alpha1.RuleInProgress: "in progress", v1alpha1.RuleError: "not met",
}

// Enforced sums up a profile's rules. Failure is what went wrong outside them, and busy whether anything is still due.
//
// Bootstrap rules and other controllers' rules do not count, since nothing that Bulkhead does can make them hold. The
// message names those that are open.
func Enforced(name string, rules []v1alpha1.RuleStatus, failure string, busy bool) metav1.Condition {
	var open []string
	for _, rule := range rules {
		switch {
		case rule.State == v1alpha1.RuleEnforced:
		case rule.Foreign() || rule.Kind == v1alpha1.KindBootstrapPolicy:
			open = append(open, fmt.Sprintf("%s %s (%s)", rule.Kind, rule.Name, openStates[rule.State]))
		case rule.State != v1alpha1.RuleError:
			busy = true
		case failure == "":
			failure = fmt.Sprintf("%s %s: %s", rule.Kind, rule.Name, rule.Message)
		}
	}
	switch {
	case failure != "":
		return Condition(v1alpha1.ConditionEnforced, false, 0, ReasonFailed, failure)
	case busy:
		return Condition(v1alpha1.ConditionEnforced, false, 0, ReasonInProgress, name+" is being applied")
	case len(open) > 0:
		return Condition(v1alpha1.ConditionEnforced, true, 0, "Enforced",
			name+" is enforced, apart from what is not up to Bulkhead: "+strings.Join(open, ", "))
	}
	return Condition(v1alpha1.ConditionEnforced, true, 0, "Enforced", name+" is enforced")
}

// Supported turns the version matrix's word on a profile into a condition.
func Supported(standing profile.Standing, message string) metav1.Condition {
	condition := Condition(v1alpha1.ConditionSupported, standing == profile.Supported, 0, string(standing), message)
	if standing == profile.Unlisted {
		condition.Status = metav1.ConditionUnknown
	}
	return condition
}

// Holds reads a condition, and does not trust one about an older spec.
func Holds(conditions []metav1.Condition, kind string, generation int64) (bool, string) {
	condition := meta.FindStatusCondition(conditions, kind)
	if condition == nil || condition.ObservedGeneration != generation {
		return false, "the controller has not acted on the latest change"
	}
	return condition.Status == metav1.ConditionTrue, condition.Message
}
