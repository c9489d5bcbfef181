package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// metric reads one of the controller's.
func (s *site) metric(ctx context.Context, prefix string, labels ...string) float64 {
	return sumSeries(s.scrape(ctx), prefix, labels...)
}

// scrape reads them all. What is missing counts as 0.
func (s *site) scrape(ctx context.Context) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.metricsAddress+"/metrics", nil)
	if err != nil {
		return ""
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}

// sumSeries adds up those that start with a prefix and have all of some labels.
func sumSeries(text, prefix string, labels ...string) (sum float64) {
	for line := range strings.Lines(text) {
		matches := strings.HasPrefix(line, prefix)
		for _, label := range labels {
			matches = matches && strings.Contains(line, label)
		}
		if matches {
			value, _ := strconv.ParseFloat(strings.Fields(line)[1], 64) // no label of theirs has a space
			sum += value
		}
	}
	return sum
}

// awaitEnforced returns once the controller also judges no workloads, and has reconciled no namespace, tenant or share for
// longer than it ever puts off such work.
func (s *site) awaitEnforced(ctx context.Context) error {
	last := -1.0
	return until(ctx, 2500*time.Millisecond, func() error {
		const total = "controller_runtime_reconcile_total"
		all, before := s.scrape(ctx), last
		last = sumSeries(all, total, `"namespaces"`) + sumSeries(all, total, `"rollout"`) + sumSeries(all, total, `"tenants"`) + sumSeries(all, total, `"shares"`)
		s.peakBytes = max(s.peakBytes, sumSeries(all, "process_resident_memory_bytes"))
		if sumSeries(all, "bulkhead_profile_enforced{") != 1 || last != before || sumSeries(all, "controller_runtime_active_workers", `"workloads"`) > 0 {
			return errors.New("the profile is not enforced, or the controller is still busy")
		}
		return nil
	})
}

func (s *site) memory(ctx context.Context) string {
	own := s.metric(ctx, "go_memstats_sys_bytes") - s.metric(ctx, "go_memstats_heap_released_bytes")
	return fmt.Sprintf("%.0f MiB (%.0f its own)", s.metric(ctx, "process_resident_memory_bytes")/(1<<20), own/(1<<20))
}

func (s *site) restart(ctx context.Context) error {
	report("Controller's memory, as it ran", "%s", s.memory(ctx))
	s.peakBytes = 0
	if err := errors.Join(s.startController(ctx), s.awaitEnforced(ctx)); err != nil {
		return err
	}
	// It makes one request to learn who it is. Its dry runs are all refused.
	writes := s.metric(ctx, "rest_client_requests_total", `code="201"`) - 1
	for _, method := range []string{"PATCH", "DELETE"} { // PUT renews its lease
		writes += s.metric(ctx, "rest_client_requests_total", method)
	}
	report("After a restart", "%.0f writes, %s, at most %.0f MiB on the way, %.1f s of CPU", writes, s.memory(ctx), s.peakBytes/(1<<20), s.metric(ctx, "process_cpu_seconds_total"))
	return nil
}

// switchProfile goes to a copy, so that every grant and both objects of every namespace are written, and populates new
// namespaces meanwhile. A small cluster switches back and forth until there are enough of those.
func (s *site) switchProfile(ctx context.Context) error {
	const duplicate, enough = "bench-1.0-0", 30
	var previewed, switched timings
	objects, err := s.sampleObjects(ctx)
	err = errors.Join(err, s.Run(ctx, "", "bulkhead", "profile", "copy", s.profile, duplicate).Err, previewed.add(func() error {
		if result := s.Run(ctx, "", "bulkhead", "profile", "preview", duplicate); result.Code > 1 {
			return result.Err
		}
		return nil
	}))
	c := comparison{objects: objects}
	for err == nil && len(c.plain) < enough {
		next, done := []string{duplicate, s.profile}[len(switched)%2], make(chan error, 1)
		go func() {
			done <- switched.add(func() error {
				return s.Run(ctx, "", "bulkhead", "profile", "use", next, "--timeout", patience.String()).Err
			})
		}()
		for err == nil && len(done) == 0 {
			name := rand.String(8)
			err = s.round(ctx, &c, "bench-"+name, plainPrefix+name, 500*time.Millisecond)
		}
		err = errors.Join(err, <-done)
	}
	if err != nil {
		return err
	}
	report("Preview; switch of profile", "%.1f s; %.1f s", previewed[0].Seconds(), switched[0].Seconds())
	c.report("New namespace during a rollout")
	return s.awaitEnforced(ctx)
}

// unrelated adds 100 MB that a cache of every Secret and ConfigMap would hold.
func (s *site) unrelated(ctx context.Context) error {
	const count, size = 1000, 50_000
	if err := errors.Join(s.startController(ctx), s.awaitEnforced(ctx)); err != nil {
		return err
	}
	before, data := s.memory(ctx), rand.String(size)
	err := inParallel(ctx, count, func(ctx context.Context, i int) error {
		meta := named(s.governed, fmt.Sprint("unrelated-", i))
		return errors.Join(s.admin.Create(ctx, &corev1.Secret{ObjectMeta: meta, StringData: map[string]string{"data": data}}),
			s.admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"data": data}}))
	})
	if err := errors.Join(err, s.awaitEnforced(ctx)); err != nil {
		return err
	}
	report("Memory, 100 MB of Secrets and ConfigMaps later", "%s, from %s", s.memory(ctx), before)
	return nil
}

// unbind stops the controller, and switches some of its policies off until it starts again.
func (s *site) unbind(ctx context.Context, kind, which string) error {
	err := errors.Join(s.StopController(ctx), s.Run(ctx, "", "kubectl", "delete", kind+"admissionpolicybinding", which, "--wait=false").Err)
	time.Sleep(policyLoadTime)
	return err
}
