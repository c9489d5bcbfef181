// Package agent measures one node, again and again, and keeps the results in its NodeReport.
package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/bootstrap/machine"
	"bulkhead.dev/bulkhead/internal/host"
	"bulkhead.dev/bulkhead/internal/idproxy/allocation"
	"bulkhead.dev/bulkhead/internal/isolation"
	"bulkhead.dev/bulkhead/internal/scheme"
	"bulkhead.dev/bulkhead/internal/userns"
)

const (
	// gather is how long a burst of changes to pods is left to end, and so the least time between two scans.
	gather = 2 * time.Second
	// scansPerCheck is how many intervals pass between checks of the node's settings, which seldom change.
	scansPerCheck = 4
	// roundTimeout ends a round that an API server has left waiting.
	roundTimeout = time.Minute
)

// Options configure the agent.
type Options struct {
	Node string
	// PodUID is the agent's own pod, if it runs in one.
	PodUID types.UID
	// Root is where the node's directories are mounted.
	Root string
	// ProbeResult is the file that Probe wrote, if it ran.
	ProbeResult string
	// Interval is the time between scans while no pod changes, and Heartbeat that between writes while nothing does.
	Interval, Heartbeat time.Duration
}

type agent struct {
	Options
	client client.Client
	// processes is this program's own root, and files the node's.
	processes, files *host.Root
	pods             *podWatch
	describer        Describer
	probes           userns.Probes

	// What was read from the cluster, for which selection, and when.
	selection string
	readAt    time.Time
	policies  []*v1alpha1.BootstrapPolicy

	// What was found of the node, and when.
	checkedAt time.Time
	node      *corev1.Node
	machine   machine.Machine
	fitness   isolation.Fitness
	bootstrap []v1alpha1.BootstrapReport
}

// Run runs the agent until ctx ends. A round that fails is logged and writes nothing, so that the report expires.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	c, err := client.New(config, client.Options{Scheme: scheme.Scheme})
	if err != nil {
		return err
	}
	a := &agent{Options: options, client: c, describer: Describer{Reader: c}}
	if a.probes, err = loadProbes(options.ProbeResult); err != nil {
		return err
	}
	if a.files, err = host.Open(options.Root); err != nil {
		return fmt.Errorf("--root: %w", err)
	}
	defer a.files.Close()
	if a.processes, err = host.Open("/"); err != nil {
		return err
	}
	defer a.processes.Close()
	a.pods, err = watchPods(ctx, config, options.Node)
	for err == nil {
		if err := a.round(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "The node was not measured")
		}
		err = a.pause(ctx)
	}
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (a *agent) pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-time.After(wait.Jitter(a.Interval, 0.1)):
	case <-a.pods.changed:
		select {
		case <-ctx.Done():
		case <-time.After(gather):
		}
	}
	return ctx.Err()
}

func (a *agent) round(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	select {
	case <-a.pods.changed: // this round sees it
	default:
	}
	if err := a.readCluster(ctx); err != nil {
		return err
	}
	if err := a.checkNode(ctx); err != nil {
		return err
	}
	var allocations allocation.State
	var allocationsErr error
	results, err := Verify(ctx, a.processes, a.PodUID, a.fitness.IDsPerPod, func(scan isolation.Scan) []isolation.Pod {
		allocations, allocationsErr = userns.ReadAllocations(a.machine) // after the scan, so that it has every pod in it
		return isolation.WithAllocations(a.describer.Describe(ctx, a.pods.pods(), scan), allocations)
	})
	if err := errors.Join(err, allocationsErr); err != nil {
		return err
	}
	measured := v1alpha1.NodeReportSpec{Bootstrap: a.bootstrap, UserNamespaces: isolation.Report(a.fitness, results)}
	if a.fitness.Proxied {
		measured.UserNamespaces.ExactIDs = isolation.ExactIDsOf(allocations)
	}
	written, err := Publish(ctx, a.client, a.Node, a.node, func(spec *v1alpha1.NodeReportSpec) { renew(spec, measured, time.Now(), a.Heartbeat) })
	if written {
		log.FromContext(ctx).Info("Reported", "fitness", a.fitness.Outcome, "pods", measured.UserNamespaces.VerdictCounts)
	}
	return err
}

// readCluster reads the policies and namespaces again if the selection has changed, and with each heartbeat.
func (a *agent) readCluster(ctx context.Context) error {
	var selector v1alpha1.SecurityProfileSelector
	if err := a.client.Get(ctx, client.ObjectKey{Name: v1alpha1.SelectorName}, &selector); client.IgnoreNotFound(err) != nil {
		return err
	}
	current := selection(&selector)
	if current == a.selection && time.Since(a.readAt) < a.Heartbeat {
		return nil
	}
	policies, err := readPolicies(ctx, a.client, &selector)
	if err != nil {
		return err
	}
	a.selection, a.readAt, a.policies, a.checkedAt = current, time.Now(), policies, time.Time{}
	a.describer.Forget()
	return nil
}

func (a *agent) checkNode(ctx context.Context) error {
	if time.Since(a.checkedAt) < scansPerCheck*a.Interval {
		return nil
	}
	node := &corev1.Node{}
	if err := a.client.Get(ctx, client.ObjectKey{Name: a.Node}, node); err != nil {
		return err
	}
	var programs []string
	for _, component := range v1alpha1.Components() {
		programs = append(programs, string(component))
	}
	m, err := a.files.MountedMachine(programs...)
	if err != nil {
		return err
	}
	kubelet, _ := version.ParseGeneric(node.Status.NodeInfo.KubeletVersion) // nil is for one that is not known
	settings := userns.Read(m, userns.Options{KubeletVersion: kubelet})
	settings.Probes = a.probes
	a.checkedAt, a.node, a.machine = time.Now(), node, m
	a.bootstrap, a.fitness = checkPolicies(m, a.policies), isolation.JudgeFitness(settings, node.Status.RuntimeHandlers)
	return nil
}
