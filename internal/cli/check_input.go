package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/manifest"
	"bulkhead.dev/bulkhead/internal/offline"
)

// offlineFlags describe a cluster by files, for check and render. With them go kubectl's -n, --as and --as-group; no
// kubeconfig is read.
type offlineFlags struct {
	config, exclude []string
	profile, tenant string
	assumeTenant    bool
}

func (f *offlineFlags) addTo(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.config, "config", nil, "A file or folder with Bulkhead's objects and the namespaces, as kept in git; may be repeated")
	command.Flags().StringVar(&f.profile, "profile", "", "Go by this profile: a shipped one alone, or with --config one in place of the selector's")
	command.Flags().StringVar(&f.tenant, "tenant", "", "The tenant of the namespaces that the config lacks")
	command.Flags().StringArrayVar(&f.exclude, "exclude", nil, "In folders, pass over what matches this pattern, such as charts or '*-patch.yaml'; may be repeated")
}

// load reads the config and the paths. Without paths, the config stands for them.
func (f *offlineFlags) load(a *app, command *cobra.Command, paths []string) (*offline.Cluster, error) {
	if len(paths) == 0 && len(f.config) == 0 {
		return nil, fmt.Errorf("nothing to %s; name files or folders, or - for standard input", command.Name())
	}
	input := offline.Input{Profile: f.profile, Tenant: f.tenant, AssumeTenant: f.assumeTenant, Namespace: cmp.Or(*a.connection.Namespace, metav1.NamespaceDefault)}
	for flag, name := range map[string]string{"--namespace": input.Namespace, "--tenant": f.tenant} {
		if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("%s %q is not a name; use lower-case letters, digits and -", flag, name)
		}
	}
	if name := *a.connection.Impersonate; name != "" {
		groups := append(slices.Clone(*a.connection.ImpersonateGroup), user.AllAuthenticated)
		if namespace, _, err := serviceaccount.SplitUsername(name); err == nil {
			groups = append(groups, serviceaccount.MakeGroupNames(namespace)...)
		}
		input.User = &user.DefaultInfo{Name: name, Groups: groups}
	}

	loader := &manifest.Loader{Stdin: command.InOrStdin(), Exclude: f.exclude}
	var err error
	if input.Config, err = loader.Load(f.config...); err != nil {
		return nil, err
	}
	if len(f.config) > 0 && !slices.ContainsFunc(input.Config, func(file *manifest.File) bool { return !file.Other }) {
		return nil, fmt.Errorf("--config %s holds no object; name the folder with Bulkhead's objects and the namespaces", f.config[0])
	}
	if input.Changes = input.Config; len(paths) > 0 {
		if input.Changes, err = loader.Load(paths...); err != nil {
			return nil, err
		}
	}
	cluster, err := offline.New(command.Context(), input)
	if err == nil && f.profile != "" && cluster.Lookup(v1alpha1.KindSecurityProfile, f.profile) == nil {
		err = cluster.PlanError
	}
	return cluster, err
}
