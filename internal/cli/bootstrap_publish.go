package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/agent"
	"bulkhead.dev/bulkhead/internal/bootstrap"
)

// publishBootstrap writes reports to a machine's NodeReport, and returns its name.
func (a *app) publishBootstrap(ctx context.Context, name string, inspection *bootstrap.Inspection, reports []v1alpha1.BootstrapReport) (string, error) {
	name, err := thisNodeName(name, inspection)
	if err != nil {
		return "", err
	}
	c, err := a.connect()
	if err != nil {
		return "", err
	}
	node := &corev1.Node{}
	switch err := c.Get(ctx, client.ObjectKey{Name: name}, node); {
	case err == nil:
	case !apierrors.IsNotFound(err):
		return "", err
	case slices.Equal(inspection.Components(), []v1alpha1.Component{v1alpha1.Kubelet}):
		// Only a machine of the control plane can have a part in the cluster without being a node.
		return "", noSuchNode(name)
	default:
		node = nil
	}
	_, err = agent.Publish(ctx, c, name, node, func(spec *v1alpha1.NodeReportSpec) { agent.PutBootstrap(spec, reports) })
	return name, err
}

// thisNodeName returns the given name, or else the one that kubelet would take. The inspection may be nil.
func thisNodeName(given string, inspection *bootstrap.Inspection) (string, error) {
	hostname, err := os.Hostname()
	if inspection != nil {
		hostname = cmp.Or(inspection.HostnameOverride(), hostname)
	}
	return cmp.Or(given, strings.ToLower(hostname)), err
}

var errNoSuchNode = errors.New("the cluster has no node")

func noSuchNode(name string) error {
	return fmt.Errorf("%w %s; give this node's name with --node", errNoSuchNode, name)
}
