package controller

import (
	"fmt"
	"net/http"
	"sync"
	"time"
)

const (
	// stallTime is how long a cache may go without a watch. An API server restarts in less.
	stallTime = 15 * time.Second
	// abandonTime is longer than an informer waits between attempts, so after it the informer was stopped.
	abandonTime = 2 * time.Minute
)

// watchHealth knows which caches have lost their watch. It goes by the requests, since an informer reports few of its
// troubles and never a recovery. A connection that has gone silent is closed by client-go's pings.
type watchHealth struct {
	mutex   sync.Mutex
	outages map[string]outage
	// recovered is when a watch that had failed last came back.
	recovered time.Time
}

type outage struct {
	began time.Time
	// failed is when the last attempt did, and zero while one is under way.
	failed time.Time
	retry  bool
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (h *watchHealth) observe(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		query := r.URL.Query()
		if query.Get("watch") != "true" {
			return next.RoundTrip(r)
		}
		key := r.URL.Path + " " + query.Get("labelSelector") + query.Get("fieldSelector")
		h.attempt(key, time.Now())
		response, err := next.RoundTrip(r)
		// A kind that is gone has no objects to miss.
		h.outcome(key, err == nil && (response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNotFound), time.Now())
		return response, err
	})
}

func (h *watchHealth) attempt(key string, now time.Time) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	next := outage{began: now}
	if earlier, ongoing := h.outages[key]; ongoing && !earlier.abandoned(now) {
		next = outage{began: earlier.began, retry: true}
	}
	h.outages[key] = next
}

func (h *watchHealth) outcome(key string, watching bool, now time.Time) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if current, ongoing := h.outages[key]; ongoing && !watching {
		h.outages[key] = outage{began: current.began, failed: now}
	} else {
		if delete(h.outages, key); current.retry {
			h.recovered = now
		}
	}
}

func (o outage) abandoned(now time.Time) bool {
	return !o.failed.IsZero() && now.Sub(o.failed) > abandonTime
}

// steadyFor reports whether every cache has its watch, and has had it for a while.
func (h *watchHealth) steadyFor(d time.Duration, now time.Time) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, o := range h.outages {
		if (o.retry || !o.failed.IsZero()) && !o.abandoned(now) {
			return false
		}
	}
	return now.Sub(h.recovered) >= d
}

func (h *watchHealth) check(now time.Time) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for key, o := range h.outages {
		if !o.abandoned(now) && now.Sub(o.began) > stallTime {
			return fmt.Errorf("the cache of %s has had no watch for %s", key, now.Sub(o.began).Round(time.Second))
		}
	}
	return nil
}
