package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/version"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/capacity"
)

// capacitySetUp is the flags that describe one set-up.
type capacitySetUp struct {
	flags *pflag.FlagSet
	capacity.Setup
	instanceTypes, podCIDRs []string
	cniVersion, idRange     string
	daemonPods              int
}

// pluginsAnnotation lists the plugins that a flag is for. Without it, a flag is for all.
const pluginsAnnotation = "plugins"

func (s *capacitySetUp) addFlags(to *pflag.FlagSet) {
	s.flags = pflag.NewFlagSet("", pflag.ContinueOnError)
	s.flags.SortFlags = false
	add := func(define func(*pflag.FlagSet), plugins ...v1alpha1.CNI) {
		f := pflag.NewFlagSet("", pflag.ContinueOnError)
		f.SortFlags = false
		define(f)
		f.VisitAll(func(flag *pflag.Flag) {
			if len(plugins) > 0 {
				flag.Usage += " (" + joined(plugins) + ")"
				flag.Annotations = map[string][]string{pluginsAnnotation: strings.Split(joined(plugins), ", ")}
			}
			s.flags.AddFlag(flag)
		})
	}
	add(func(f *pflag.FlagSet) {
		f.StringVar((*string)(&s.CNI), "cni", "", "The network plugin of one set-up: "+joined(capacity.CNIs()))
		f.StringSliceVar(&s.instanceTypes, "instance-type", nil, "EC2 instance types, or patterns such as 'm5.*' and '*'")
		f.Var(podCount{&s.HostNetworkPods}, "host-network-pods", "How many host-network DaemonSet and static pods are sure to be on each node")
		f.Var(podCount{&s.daemonPods}, "daemon-pods", "How many other DaemonSet and static pods are, which overlays and tags must leave addresses for")
	})
	add(func(f *pflag.FlagSet) {
		f.BoolVar(&s.PrefixDelegation, "prefix-delegation", false, "Interfaces get /28 prefixes")
		f.Var(podCount{&s.ReservedENIs}, "reserved-enis", "Interfaces that give pods no addresses, such as those below Cilium's first-interface-index")
		f.Var(podCount{&s.MultusENIs}, "multus-enis", "Further interfaces that are given to Multus")
	}, v1alpha1.CNIAWSVPC, v1alpha1.CNICiliumENI)
	add(func(f *pflag.FlagSet) {
		f.BoolVar(&s.CustomNetworking, "custom-networking", false, "Pods stay off the primary interface")
		f.BoolVar(&s.PodENI, "pod-eni", false, "Security groups for pods are on, which takes an interface as the trunk")
		f.Var(podCount{&s.MaxENIs}, "max-enis", "The setting MAX_ENI")
		f.BoolVar(&s.IPv6, "ipv6", false, "Pods get only IPv6 addresses")
		f.BoolVar(&s.Windows, "windows", false, "The nodes run Windows")
		f.StringVar(&s.cniVersion, "cni-version", "", "The version of aws-node, if it is before v1.20.4")
	}, v1alpha1.CNIAWSVPC)
	add(func(f *pflag.FlagSet) {
		f.BoolVar(&s.UsePrimaryAddress, "use-primary-address", false, "Pods get the interfaces' primary addresses too")
		f.Var(podCount{&s.MaxAllocate}, "max-allocate", "The most addresses that a node is given")
	}, v1alpha1.CNICiliumENI)
	add(func(f *pflag.FlagSet) {
		f.BoolVar(&s.HealthEndpoint, "health-endpoint", true, "Health checks take an address")
		f.BoolVar(&s.IngressEndpoint, "ingress-endpoint", false, "Envoy takes an address, as with enable-envoy-config")
	}, v1alpha1.CNICiliumENI, v1alpha1.CNICiliumCIDR)
	add(func(f *pflag.FlagSet) {
		f.StringSliceVar(&s.podCIDRs, "pod-cidr", nil, "One node's blocks, as 10.0.1.0/24, /24 or 10.0.1.0/24=FIRST-LAST")
	}, v1alpha1.CNICiliumCIDR, v1alpha1.CNIHostLocal, v1alpha1.CNIGKE)
	add(func(f *pflag.FlagSet) {
		f.StringVar((*string)(&s.AzureMode), "azure-mode", string(capacity.AzureNodeSubnet), "node-subnet, overlay, pod-subnet or kubenet")
	}, v1alpha1.CNIAzure)
	add(func(f *pflag.FlagSet) {
		f.Var(podCount{&s.MaxPods}, "max-pods", "The maxPods that you have or want; it is a finding if the node cannot hold that many")
		f.Var(podCount{&s.PodsPerCore}, "pods-per-core", "kubelet's podsPerCore")
		f.Var(podCount{&s.CPUs}, "cpus", "The node's CPUs, in place of the instance type's")
		f.StringVar(&s.idRange, "id-range", "", "The kubelet account's range in /etc/subuid, as START:LENGTH")
		f.Int64Var(&s.IDsPerPod, "ids-per-pod", v1alpha1.DefaultIDsPerPod, "kubelet's userNamespaces.idsPerPod")
	})
	to.AddFlagSet(s.flags)
}

// parse finishes the set-up, apart from its instance type. A flag that would be ignored is an error.
func (s *capacitySetUp) parse() (err error) {
	if !slices.Contains(capacity.CNIs(), s.CNI) {
		return fmt.Errorf("--cni %q is not one of %s", s.CNI, joined(capacity.CNIs()))
	}
	s.flags.VisitAll(func(flag *pflag.Flag) {
		if plugins := flag.Annotations[pluginsAnnotation]; flag.Changed && plugins != nil && !slices.Contains(plugins, string(s.CNI)) {
			err = fmt.Errorf("--%s is not for %s, but for %s", flag.Name, s.CNI, joined(plugins))
		}
	})
	switch {
	case err != nil:
		return err
	case s.ByInstance() && len(s.instanceTypes) == 0:
		return fmt.Errorf("--cni %s needs --instance-type, such as m5.large or '*'", s.CNI)
	case (s.CNI == v1alpha1.CNIHostLocal || s.CNI == v1alpha1.CNICiliumCIDR) && len(s.podCIDRs) == 0:
		return fmt.Errorf("--cni %s needs --pod-cidr, such as /24", s.CNI)
	case (s.CNI == v1alpha1.CNIAzure || s.CNI == v1alpha1.CNIGKE) && len(s.instanceTypes) > 0:
		return fmt.Errorf("--instance-type names EC2 types, and the machine makes no difference on %s", s.CNI)
	case s.Windows && (s.CustomNetworking || s.PodENI || s.ReservedENIs+s.MultusENIs+s.MaxENIs > 0):
		return errors.New("--windows has one interface, so no flag that sets others aside applies")
	case s.PodsPerCore > 0 && s.CPUs == 0 && len(s.instanceTypes) == 0:
		return errors.New("--pods-per-core needs --cpus or --instance-type")
	}
	for _, text := range s.podCIDRs {
		block, err := capacity.ParseBlock(text)
		if err != nil {
			return fmt.Errorf("--pod-cidr: %w", err)
		}
		s.PodCIDRs = append(s.PodCIDRs, block)
	}
	if s.idRange != "" {
		if s.IDRange, err = capacity.ParseIDRange(s.idRange); err != nil {
			return fmt.Errorf("--id-range: %w", err)
		}
	}
	if s.cniVersion != "" {
		if s.CNIVersion, err = version.ParseGeneric(s.cniVersion); err != nil {
			return fmt.Errorf("--cni-version %q is not a version such as v1.19.2", s.cniVersion)
		}
	}
	return nil
}

// podCount is a flag for a number of pods, or of something else that a node has fewer of.
type podCount struct{ value *int }

func (podCount) Type() string     { return "int" }
func (c podCount) String() string { return strconv.Itoa(*c.value) }

func (c podCount) Set(text string) error {
	value, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return errors.New("want a whole number from 0 to 65535")
	}
	*c.value = int(value)
	return nil
}
