package controller

import (
	"slices"
	"testing"
	"time"
)

func TestACacheStallsWithoutAWatch(t *testing.T) {
	type step struct {
		second int64
		event  string
	}
	for name, steps := range map[string][]step{
		"a hanging request":   {{0, "attempt"}, {10, "fine"}, {20, "stalled"}, {1000, "stalled"}, {1001, "success"}, {1002, "fine"}},
		"repeated refusals":   {{0, "attempt"}, {0, "failure"}, {12, "attempt"}, {12, "failure"}, {20, "stalled"}, {40, "attempt"}, {40, "success"}, {41, "fine"}},
		"a stopped informer":  {{0, "attempt"}, {0, "failure"}, {100, "stalled"}, {200, "fine"}, {300, "attempt"}, {301, "fine"}},
		"a long, quiet watch": {{0, "attempt"}, {0, "success"}, {600, "fine"}, {600, "attempt"}, {601, "fine"}},
	} {
		health := &watchHealth{outages: map[string]outage{}}
		for _, step := range steps {
			switch now := time.Unix(step.second, 0); step.event {
			case "attempt":
				health.attempt("pods", now)
			case "success", "failure":
				health.outcome("pods", step.event == "success", now)
			default:
				if err := health.check(now); (err != nil) != (step.event == "stalled") {
					t.Errorf("%s, after %d s: got %v, want %s", name, step.second, err, step.event)
				}
			}
		}
	}
}

func TestSteadinessStartsWhenTheLastWatchIsBack(t *testing.T) {
	h, start := &watchHealth{outages: map[string]outage{}}, time.Now()
	at := func(seconds time.Duration) time.Time { return start.Add(seconds * time.Second) }
	var got []bool
	for i, watching := range []bool{true, false, true} {
		h.attempt("pods", at(time.Duration(i)))
		h.outcome("pods", watching, at(time.Duration(i)))
		got = append(got, h.steadyFor(0, at(3)), h.steadyFor(time.Minute, at(3)))
	}
	if got = append(got, h.steadyFor(time.Minute, at(62))); !slices.Equal(got, []bool{true, true, false, false, true, false, true}) {
		t.Error(got)
	}
}
