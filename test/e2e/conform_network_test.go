//go:build cluster

package e2e

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// conformRoute takes a pod's address, and runs ip route with the other arguments in that pod's network namespace.
const conformRoute = `address=$1; shift
for path in /run/netns/*; do
	if ip -n "${path##*/}" -o address 2>/dev/null | grep -qF " $address/"; then exec ip -n "${path##*/}" route "$@"; fi
done
exit 1`

// conformKeepApart does what a network plugin would: the pod that listens in each namespace answers only its node, and
// the pods of that namespace as they appear. It changes nothing but those pods' own routes.
func (c *cluster) conformKeepApart(t *testing.T, namespaces ...string) (undo func()) {
	t.Helper()
	c.program(t, "ip")
	ctx, stop := context.WithCancel(t.Context())
	var plugins sync.WaitGroup
	var restore []func()
	for _, namespace := range namespaces {
		var pods corev1.PodList
		must(t, c.admin.List(ctx, &pods, client.InNamespace(namespace)))
		server := pods.Items[slices.IndexFunc(pods.Items, func(p corev1.Pod) bool { return p.GenerateName == "serve-" })]
		route := func(args ...string) error {
			return c.Manage(t.Context(), "exec", append([]string{server.Spec.NodeName, "--", "sh", "-c", conformRoute, "sh", server.Status.PodIP}, args...)...).Err
		}
		subnet := netip.PrefixFrom(netip.MustParseAddr(server.Status.PodIP), 24).Masked()
		must(t, route("replace", subnet.Addr().Next().String(), "dev", "eth0"))
		must(t, route("replace", "blackhole", subnet.String()))
		restore = append(restore, func() { must(t, route("replace", subnet.String(), "dev", "eth0")) })

		allowed := map[string]bool{"": true, server.Status.PodIP: true}
		plugins.Go(func() {
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				if c.admin.List(ctx, &pods, client.InNamespace(namespace)) != nil {
					return
				}
				for _, pod := range pods.Items {
					if address := pod.Status.PodIP; !allowed[address] && pod.Status.Phase != corev1.PodSucceeded {
						allowed[address] = route("replace", address, "dev", "eth0") == nil
					}
				}
			}, 100*time.Millisecond)
		})
	}
	return func() {
		stop()
		plugins.Wait()
		for _, undo := range restore {
			undo()
		}
	}
}
