package survey

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity/audit"
)

// SandboxFailures selects the events that may tell of a pod without an address.
var SandboxFailures = fields.OneTermEqualSelector("reason", audit.SandboxFailed)

// Capacity judges every node of a cluster, which need not have Bulkhead installed. The reader must not be a cache.
func Capacity(ctx context.Context, reader client.Reader) (*audit.Report, error) {
	cluster, err := ReadCapacity(ctx, reader)
	if err != nil {
		return nil, err
	}
	return cluster.Report(), nil
}

// ReadCapacity reads what Capacity judges. It must be allowed to list nodes, DaemonSets and pods; whatever else it may
// not read becomes a warning.
func ReadCapacity(ctx context.Context, reader client.Reader) (*audit.Cluster, error) {
	c := &audit.Cluster{}
	err := each(ctx, reader, newList[corev1.NodeList], func(node *corev1.Node) {
		node.ManagedFields, node.Status.Images = nil, nil
		c.Nodes = append(c.Nodes, *node)
	})
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		each(ctx, reader, newList[appsv1.DaemonSetList], func(set *appsv1.DaemonSet) { c.DaemonSets = append(c.DaemonSets, *set) }),
		each(ctx, reader, newList[corev1.PodList], c.Add, client.MatchingFieldsSelector{Selector: UnfinishedPods}),
	)
	if err != nil {
		return nil, err
	}

	optional := func(lost string, err error) error {
		if apierrors.IsForbidden(err) {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s: %v", lost, err))
			return nil
		}
		return err
	}
	var pools v1alpha1.PoolList
	var configErr error
	c.ConfigMaps, configErr = ReadConfigMaps(ctx, reader, audit.WantedConfigMaps(c.DaemonSets))
	err = errors.Join(
		optional("the plugins' settings may be missed", configErr),
		optional("no Pool's spec.network is applied", listAll(ctx, reader, &pools)),
		optional("stuck pods are not shown", each(ctx, reader, newList[corev1.EventList],
			func(event *corev1.Event) { c.Events = append(c.Events, *event) }, client.MatchingFieldsSelector{Selector: SandboxFailures})),
	)
	c.Pools = pools.Items
	return c, err
}

// ReadConfigMaps returns the data of those of the named ConfigMaps that exist, and the first error.
func ReadConfigMaps(ctx context.Context, reader client.Reader, names []types.NamespacedName) (map[types.NamespacedName]map[string]string, error) {
	all := map[types.NamespacedName]map[string]string{}
	var first error
	for _, name := range names {
		var configMap corev1.ConfigMap
		if err := reader.Get(ctx, name, &configMap); err == nil {
			all[name] = configMap.Data
		} else if first == nil {
			first = client.IgnoreNotFound(err)
		}
	}
	return all, first
}
