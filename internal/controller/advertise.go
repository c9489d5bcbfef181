package controller

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// advertise sets how much of an extended resource a node has, or withdraws it if the amount is nil. A restarted kubelet
// fails the pods that request a resource of which it has 0, but not of one that it lacks.
func advertise(ctx context.Context, c client.Client, node string, name corev1.ResourceName, amount *resource.Quantity) error {
	type amounts = map[corev1.ResourceName]*resource.Quantity
	patch, err := json.Marshal(map[string]map[string]amounts{"status": {"capacity": {name: amount}, "allocatable": {name: amount}}})
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(c.Status().Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, client.RawPatch(types.MergePatchType, patch)))
}
