//go:build schemagen

package main

import (
	"flag"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/server/v3/embed"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	controllermanager "k8s.io/kubernetes/cmd/kube-controller-manager/app"
	scheduler "k8s.io/kubernetes/cmd/kube-scheduler/app"
)

func components() []component {
	return []component{
		{"kube-apiserver", append(flagSettings(apiserver.NewAPIServerCommand().Flags()), apiServerFields...)},
		{"kube-controller-manager", flagSettings(controllermanager.NewControllerManagerCommand().Flags())},
		{"kube-scheduler", schedulerSettings()},
		{"etcd", etcdSettings()},
		{"kubelet", kubeletSettings()},
	}
}

// apiServerFields are worked out by the product from the files that flags name.
var apiServerFields = []setting{
	{Field: "anonymousPaths", Type: "list"},
	{Field: "secretsProvider", Type: "string"},
	{Field: "etcdSharesClientCA", Type: "bool"},
}

func flagSettings(flags *pflag.FlagSet) []setting {
	var settings []setting
	flags.VisitAll(func(f *pflag.Flag) {
		s := setting{Flag: f.Name, Type: flagType(f.Value.Type())}
		switch value := strings.Trim(f.DefValue, "[]"); {
		case value == "" || value == "<nil>":
		case s.Type == "list" || s.Type == "map":
			s.Default = strings.Split(value, ",")
		default:
			s.Default = []string{f.DefValue}
		}
		settings = append(settings, s)
	})
	return settings
}

func flagType(name string) string {
	switch name {
	case "bool", "duration":
		return name
	case "int", "int32", "int64", "uint", "uint32", "uint64", "float32", "float64", "Level":
		return "number"
	case "stringSlice", "stringArray", "int32Slice", "namedCertKey", "Strings", "UniqueURLs", "UniqueStrings":
		return "list"
	case "mapStringBool", "mapStringString", "stringToString", "colonSeparatedMultimapStringString":
		return "map"
	}
	return "string"
}

func schedulerSettings() []setting {
	fields := map[string]string{
		"profiling":             "enableProfiling",
		"contention-profiling":  "enableContentionProfiling",
		"kubeconfig":            "clientConnection.kubeconfig",
		"kube-api-qps":          "clientConnection.qps",
		"kube-api-burst":        "clientConnection.burst",
		"kube-api-content-type": "clientConnection.contentType",
		"leader-elect":          "leaderElection.leaderElect",
	}
	settings := flagSettings(scheduler.NewSchedulerCommand().Flags())
	for i := range settings {
		settings[i].Field = fields[settings[i].Flag]
	}
	return settings
}

func etcdSettings() []setting {
	goFlags := flag.NewFlagSet("etcd", flag.PanicOnError)
	embed.NewConfig().AddFlags(goFlags)
	flags := pflag.NewFlagSet("etcd", pflag.PanicOnError)
	flags.AddGoFlagSet(goFlags)
	settings := flagSettings(flags)
	for i := range settings {
		settings[i].Field = etcdField(settings[i].Flag)
	}
	// etcd's main function adds these.
	return append(settings,
		setting{Flag: "config-file", Type: "string"},
		setting{Flag: "initial-cluster-state", Field: "initial-cluster-state", Type: "string", Default: []string{"new"}},
	)
}

// etcdField is a flag's place in etcd's configuration file.
func etcdField(flag string) string {
	const place = "%s-transport-security.%s"
	switch name, peer := strings.CutPrefix(flag, "peer-"); name {
	case "cert-file", "key-file", "client-cert-file", "client-key-file", "client-cert-auth", "trusted-ca-file", "auto-tls":
		if peer {
			return fmt.Sprintf(place, "peer", name)
		}
		return fmt.Sprintf(place, "client", name)
	case "cert-allowed-cn", "cert-allowed-hostname":
		return fmt.Sprintf(place, "peer", strings.TrimPrefix(name, "cert-"))
	case "client-cert-allowed-hostname":
		return fmt.Sprintf(place, "client", "allowed-hostname")
	case "skip-client-san-verification":
		return fmt.Sprintf(place, "peer", name)
	}
	return flag
}
