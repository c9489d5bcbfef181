package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/json"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/bootstrap"
	"bulkhead.dev/bulkhead/internal/host"
	"bulkhead.dev/bulkhead/internal/manifest"
)

const defaultBootstrapProfile = "default-1.0-0"

func newBootstrapCommand(a *app) *cobra.Command {
	return group("bootstrap", "Check, render and fix the settings of the control plane and kubelet",
		newBootstrapCheckCommand(a), newBootstrapRenderCommand(a), newBootstrapFixCommand(a))
}

// policyChoice is the flags that say which BootstrapPolicies to use.
type policyChoice struct{ profile, file string }

func (c *policyChoice) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&c.profile, "profile", defaultBootstrapProfile, "Use this profile's BootstrapPolicies; one that is not shipped is read from the cluster")
	command.Flags().StringVarP(&c.file, "filename", "f", "", "Use the BootstrapPolicies in this file")
	command.MarkFlagsMutuallyExclusive("profile", "filename")
}

// policies returns at least one policy, and only valid ones.
func (c *policyChoice) policies(ctx context.Context, a *app) (policies []*v1alpha1.BootstrapPolicy, err error) {
	source := cmp.Or(c.file, "profile "+c.profile)
	if c.file != "" {
		policies, err = readBootstrapPolicies(c.file)
	} else {
		policies, err = a.bootstrapPoliciesOf(ctx, c.profile)
	}
	if err != nil {
		return nil, err
	}
	if len(policies) == 0 {
		return nil, fmt.Errorf("%s has no %s", source, v1alpha1.KindBootstrapPolicy)
	}
	for _, policy := range policies {
		if err := bootstrap.Validate(policy); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
	}
	return policies, nil
}

// rules returns the rules of all the policies.
func (c *policyChoice) rules(ctx context.Context, a *app) ([]v1alpha1.BootstrapRule, error) {
	policies, err := c.policies(ctx, a)
	var rules []v1alpha1.BootstrapRule
	for _, policy := range policies {
		rules = append(rules, policy.Spec.Rules...)
	}
	return rules, err
}

func (a *app) bootstrapPoliciesOf(ctx context.Context, profile string) ([]*v1alpha1.BootstrapPolicy, error) {
	resolved, err := a.resolve(ctx, profile)
	if err != nil {
		return nil, err
	}
	var policies []*v1alpha1.BootstrapPolicy
	for _, rule := range resolved.Rules {
		if rule.Bootstrap != nil {
			policy := &v1alpha1.BootstrapPolicy{Spec: *rule.Bootstrap}
			policy.Name = rule.Name
			policies = append(policies, policy)
		}
	}
	return policies, nil
}

// readBootstrapPolicies passes over other kinds, so that the file can be a whole profile.
func readBootstrapPolicies(name string) ([]*v1alpha1.BootstrapPolicy, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	objects, err := manifest.Parse(name, data)
	if err != nil {
		return nil, err
	}
	var policies []*v1alpha1.BootstrapPolicy
	add := func(object runtime.Object) error {
		if object.GetObjectKind().GroupVersionKind() != v1alpha1.GroupVersion.WithKind(v1alpha1.KindBootstrapPolicy) {
			return nil
		}
		policy, err := decodeBootstrapPolicy(object.(*unstructured.Unstructured))
		policies = append(policies, policy)
		return err
	}
	for _, object := range objects {
		if object.IsList() {
			err = object.EachListItem(add)
		} else {
			err = add(object)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return policies, nil
}

// decodeBootstrapPolicy goes through JSON, whose errors, unlike manifest.Typed's, name a field of the wrong type.
func decodeBootstrapPolicy(object *unstructured.Unstructured) (*v1alpha1.BootstrapPolicy, error) {
	data, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	policy := &v1alpha1.BootstrapPolicy{}
	unknownFields, err := json.UnmarshalStrict(data, policy)
	if err != nil {
		err = fmt.Errorf(`%w; values and modes go in quotes, as in "false" and "0600"`, err)
	}
	if err = errors.Join(append(unknownFields, err)...); err != nil {
		return nil, fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return policy, nil
}

func addRootFlag(command *cobra.Command, dir *string) {
	command.Flags().StringVar(dir, "root", "/", "The node's root directory, such as an image or a copy")
}

// inspectRoot finds a node's components. The caller closes the root.
func inspectRoot(dir string) (*host.Root, *bootstrap.Inspection, error) {
	root, err := openRoot(dir)
	if err != nil {
		return nil, nil, err
	}
	var programs []string
	for _, component := range v1alpha1.Components() {
		programs = append(programs, string(component))
	}
	var inspection *bootstrap.Inspection
	node, err := root.Machine(programs...)
	if err == nil {
		inspection, err = bootstrap.Inspect(node)
	}
	switch {
	case err == nil:
		return root, inspection, nil
	case errors.Is(err, bootstrap.ErrNoComponent):
		err = fmt.Errorf("under %s: %w; run this on a node, or give its root directory with --root", dir, err)
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("%w; run this as root", err)
	}
	return nil, nil, errors.Join(err, root.Close())
}

func openRoot(dir string) (*host.Root, error) {
	if dir == "" { // most likely a script's variable that is not set
		return nil, errors.New("--root is empty; name a directory")
	}
	root, err := host.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("--root: %w", err)
	}
	return root, nil
}
