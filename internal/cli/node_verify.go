package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/agent"
	"bulkhead.dev/bulkhead/internal/bootstrap"
	"bulkhead.dev/bulkhead/internal/bootstrap/machine"
	"bulkhead.dev/bulkhead/internal/isolation"
	"bulkhead.dev/bulkhead/internal/userns"
)

// verifyTimeout keeps an API server that does not answer from holding up what needs none.
const verifyTimeout = "15s"

type nodeVerify struct {
	root, node      string
	offline, strict bool
}

// verifiedNode is the result of bulkhead node verify.
type verifiedNode struct {
	// Node is the node whose pods the API server gave. Without one, Offline says why.
	Node    string `json:"node,omitempty"`
	Offline string `json:"offline,omitempty"`

	v1alpha1.VerdictCounts `json:",inline"`
	Pods                   []isolation.Result `json:"pods"`
}

func newNodeVerifyCommand(a *app) *cobra.Command {
	var v nodeVerify
	command := &cobra.Command{
		Use:   "verify",
		Short: "Show from the kernel's ID maps which of a node's pods are isolated",
		Long: "Show from the kernel's ID maps which of a node's pods are isolated.\n\n" +
			"Each pod is isolated, exempt (it has the host's users, and may), notIsolated or unknown.\n" +
			"One that is not isolated or is stuck is a finding. With --strict, so is one that is unknown.\n" +
			"The API server says which pods are exempt. Without it, only static pods and those of system namespaces are.",
		Example: "  bulkhead node verify --kubeconfig FILE\n" +
			"  sudo bulkhead node verify --offline --strict\n" +
			"  bulkhead node verify --root /host --node worker-1 -o json",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			verified, err := v.run(command.Context(), a)
			if err != nil {
				return err
			}
			return findingsIf(verified.hasFindings(v.strict), a.print(verified, verified.write))
		},
	}
	addRootFlag(command, &v.root)
	command.Flags().StringVar(&v.node, "node", "", "The node's name in the cluster (default: as kubelet would name this machine)")
	command.Flags().BoolVar(&v.offline, "offline", false, "Do not ask the API server")
	command.Flags().BoolVar(&v.strict, "strict", false, "Count what could not be measured as a finding")
	command.MarkFlagsMutuallyExclusive("node", "offline")
	return command
}

func (v *nodeVerify) run(ctx context.Context, a *app) (*verifiedNode, error) {
	root, err := openRoot(v.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if root.Live() && runtime.GOOS != "linux" {
		return nil, errors.New("this machine is no Linux node; run this on one")
	}
	m, err := root.Machine(userns.Programs()...)
	if err != nil {
		return nil, err
	}

	verified := &verifiedNode{}
	var api *nodeInCluster
	switch {
	case v.offline:
		verified.Offline = "--offline was given"
	case v.node == "" && !root.Live():
		verified.Offline = "--root was given without --node"
	default:
		if api, err = v.ask(ctx, a, m); errors.Is(err, errNoSuchNode) || ctx.Err() != nil {
			return nil, err
		} else if err != nil {
			verified.Offline = explain(err)
		}
	}
	var options userns.Options
	if api != nil {
		verified.Node = api.node.Name
		options.KubeletVersion, _ = version.ParseGeneric(api.node.Status.NodeInfo.KubeletVersion) // nil is for one that is not known
	}
	settings := userns.Read(m, options)
	verified.Pods, err = agent.Verify(ctx, root, "", isolation.IDsPerPod(settings), func(scan isolation.Scan) []isolation.Pod {
		allocations, err := userns.ReadAllocations(m)
		if err != nil {
			a.notef("Warning: pods with IDs from the ID proxy will seem wrong: %v", err)
		}
		if api == nil {
			return isolation.WithAllocations(isolation.FromDisk(m, settings.Kubelet, scan), allocations)
		}
		return isolation.WithAllocations(api.describer.Describe(ctx, api.pods, scan), allocations)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("under %s: %w; this takes a running node's /proc", v.root, err)
	}
	verified.VerdictCounts = isolation.Count(verified.Pods)
	return verified, err
}

// nodeInCluster is what the API server says of a node.
type nodeInCluster struct {
	node      corev1.Node
	pods      []isolation.Pod
	describer agent.Describer
}

func (v *nodeVerify) ask(ctx context.Context, a *app, m machine.Machine) (*nodeInCluster, error) {
	inspection, _ := bootstrap.Inspect(m) // without it, the host name will do
	name, err := thisNodeName(v.node, inspection)
	if err != nil {
		return nil, err
	}
	if *a.connection.Timeout == "0" {
		*a.connection.Timeout = verifyTimeout
	}
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	api := &nodeInCluster{describer: agent.Describer{Reader: c}}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, &api.node); apierrors.IsNotFound(err) {
		return nil, noSuchNode(name)
	} else if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.MatchingFieldsSelector{Selector: agent.PodsOn(name)}); err != nil {
		return nil, err
	}
	for i := range pods.Items {
		api.pods = append(api.pods, isolation.FromAPI(&pods.Items[i]))
	}
	return api, nil
}

// With strict, to have seen no pod is not to have passed: they may all be hidden.
func (v *verifiedNode) hasFindings(strict bool) bool {
	return v.NotIsolated > 0 || slices.ContainsFunc(v.Pods, func(r isolation.Result) bool { return r.Stuck != "" }) ||
		strict && (v.Unknown > 0 || len(v.Pods) == 0)
}

func (v *verifiedNode) write(p *page) {
	if len(v.Pods) == 0 {
		p.linef("No pod was found: no process that is visible from here is in a pod's cgroup.")
	} else {
		p.row("POD", "VERDICT", "UID_MAP", "DETAIL")
		for _, pod := range v.Pods {
			p.row(isolation.NameOf(pod.PodIsolation), pod.Verdict, cmp.Or(pod.UIDMap, "-"), pod.Detail)
			if pod.IDRange != "" {
				p.row("", "", "", "in the named range "+pod.IDRange)
			}
			if pod.Stuck != "" {
				p.row("", "", "", "stuck: "+pod.Stuck)
			}
		}
		p.linef("")
		p.linef("%s", isolation.Headline(v.VerdictCounts))
	}
	if v.Offline != "" {
		p.linef("Judged without the API server: %s", v.Offline)
	}
}
