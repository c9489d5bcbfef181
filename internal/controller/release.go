package controller

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/isolation"
)

// ReleaseNodes takes off every node what the controller put there: labels, taints and extended resources. It has the
// preconditions of withdrawPodIPs, and returns what that does.
func ReleaseNodes(ctx context.Context, c client.Client) (stranded []string, err error) {
	if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error { return unmarkNodes(ctx, c) }); err != nil {
		return nil, err
	}
	return withdrawPodIPs(ctx, c)
}

func unmarkNodes(ctx context.Context, c client.Client) error {
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes); err != nil {
		return err
	}
	var errs []error
	for i := range nodes.Items {
		node := &nodes.Items[i]
		if eligible := (isolation.Mark{Node: node, Way: isolation.Eligible}).Apply(); eligible != nil {
			errs = append(errs, client.IgnoreNotFound(c.Patch(ctx, eligible, client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{}))))
		}
		for _, name := range []corev1.ResourceName{v1alpha1.ResourceWidePod, v1alpha1.ResourceIDs} {
			if _, offered := node.Status.Capacity[name]; offered {
				errs = append(errs, advertise(ctx, c, node.Name, name, nil))
			}
		}
	}
	return errors.Join(errs...)
}
