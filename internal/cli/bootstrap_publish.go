package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/bootstrap"
	"bulkhead.dev/bulkhead/internal/digest"
)

// publishBootstrap writes reports to a machine's NodeReport, and returns its name.
func (a *app) publishBootstrap(ctx context.Context, name string, inspection *bootstrap.Inspection, reports []v1alpha1.BootstrapReport) (string, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return "", err
	}
	name = cmp.Or(name, strings.ToLower(cmp.Or(inspection.HostnameOverride(), hostname)))
	c, err := a.connect()
	if err != nil {
		return "", err
	}
	nodeReport := &v1alpha1.NodeReport{ObjectMeta: metav1.ObjectMeta{Name: name}}
	nodeReport.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("NodeReport"))

	var node corev1.Node
	switch err := c.Get(ctx, client.ObjectKey{Name: name}, &node); {
	case err == nil:
		nodeReport.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: name, UID: node.UID}}
	case !apierrors.IsNotFound(err):
		return "", err
	case slices.Contains(inspection.Components(), v1alpha1.Kubelet) && len(inspection.Components()) == 1:
		// Only a machine of the control plane can have a part in the cluster without being a node.
		return "", fmt.Errorf("the cluster has no node %s; give this node's name with --node", name)
	}

	for _, report := range reports {
		nodeReport.Spec.Bootstrap = []v1alpha1.BootstrapReport{report}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(nodeReport)
		if err != nil {
			return "", err
		}
		// With a field manager for each policy, results for an enforced and a previewed one leave each other alone.
		manager := client.FieldOwner("bulkhead-bootstrap-" + digest.Of(report.Policy))
		if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: content}), manager, client.ForceOwnership); err != nil {
			return "", fmt.Errorf("publish to NodeReport %s: %w", name, err)
		}
	}
	return name, nil
}
