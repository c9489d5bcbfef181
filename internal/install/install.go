// Package install puts Bulkhead's kinds, roles and shipped profiles on a cluster.
package install

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/managed"
	"bulkhead.dev/bulkhead/internal/manifest"
	"bulkhead.dev/bulkhead/internal/policy"
	"bulkhead.dev/bulkhead/profiles"
)

//go:embed crds manifests
var files embed.FS

const (
	fieldManager = "bulkhead-install"
	crdTimeout   = time.Minute
)

// Result is what became of one object.
type Result struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Action is created, updated or unchanged.
	Action string `json:"action"`
}

// CRDs returns the definitions of Bulkhead's kinds.
func CRDs() []*unstructured.Unstructured { return embedded("crds") }

// Options say what to install.
type Options struct {
	// Image is Bulkhead's container image. Without one there is no agent.
	Image string
}

// Objects returns what every installation holds, in the order to apply it. None of it bears on a workload.
func Objects() []*unstructured.Unstructured {
	objects := slices.Concat(CRDs(), manifests("controller.yaml"), manifests("owners.yaml"))
	for _, object := range policy.Shipped().Objects() {
		objects = append(objects, managed.Unstructured(object))
	}
	return append(objects, profiles.Objects()...)
}

// Agent returns the agent and its rights, in the order to apply them.
func Agent(image string) ([]*unstructured.Unstructured, error) {
	if _, err := name.ParseReference(image); err != nil {
		return nil, fmt.Errorf("%q is not an image's name, such as REGISTRY/bulkhead:TAG", image)
	}
	return manifests("agent.yaml", "image: IMAGE", "image: "+strconv.Quote(image)), nil
}

// manifests parses one file, after replacing pairs of texts in it.
func manifests(file string, replacements ...string) []*unstructured.Unstructured {
	data, err := files.ReadFile("manifests/" + file)
	utilruntime.Must(err)
	objects, err := manifest.Parse(file, []byte(strings.NewReplacer(replacements...).Replace(string(data))))
	utilruntime.Must(err)
	return objects
}

func embedded(dir string) []*unstructured.Unstructured {
	sub, err := fs.Sub(files, dir)
	utilruntime.Must(err)
	objects, err := manifest.ParseFS(sub)
	utilruntime.Must(err)
	return objects
}

// Run applies Objects and, given an image, the Agent. It returns once every kind is served.
func Run(ctx context.Context, c client.Client, options Options) ([]Result, error) {
	objects := Objects()
	if options.Image != "" {
		agent, err := Agent(options.Image)
		if err != nil {
			return nil, err
		}
		objects = append(objects, agent...)
	}
	needed := admissionv1.SchemeGroupVersion.WithKind("MutatingAdmissionPolicy")
	if _, err := c.RESTMapper().RESTMapping(needed.GroupKind(), needed.Version); meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("this cluster does not serve %s %s, which Bulkhead needs and Kubernetes has from 1.36", needed.Kind, needed.Version)
	} else if err != nil {
		return nil, err
	}
	var results []Result
	for _, object := range objects {
		action, err := apply(ctx, c, object)
		if err != nil {
			return results, fmt.Errorf("%s: %w", managed.IDOf(object), err)
		}
		results = append(results, Result{object.GetKind(), object.GetName(), action})
	}
	for _, crd := range CRDs() {
		if err := awaitServed(ctx, c, crd); err != nil {
			return results, fmt.Errorf("waiting for %s: %w", crd.GetName(), err)
		}
	}
	return results, nil
}

func apply(ctx context.Context, c client.Client, object *unstructured.Unstructured) (action string, err error) {
	before := object.DeepCopy()
	action = "updated"
	err = untilServed(ctx, func() error { return c.Get(ctx, client.ObjectKeyFromObject(object), before) })
	if apierrors.IsNotFound(err) {
		action = "created"
	} else if err != nil {
		return "", err
	}
	if before.GetDeletionTimestamp() != nil {
		return "", errors.New("is being deleted; install again when it is gone")
	}
	err = c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(fieldManager), client.ForceOwnership)
	if object.GetResourceVersion() == before.GetResourceVersion() {
		action = "unchanged"
	}
	return action, err
}

func awaitServed(ctx context.Context, c client.Client, crd *unstructured.Unstructured) error {
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "listKind")
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	return untilServed(ctx, func() error { return c.List(ctx, list, client.Limit(1)) })
}

// untilServed repeats a request while its kind is unknown, as it is for a moment after its CRD is created.
func untilServed(ctx context.Context, request func() error) error {
	var last error
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, crdTimeout, true, func(context.Context) (bool, error) {
		last = request()
		return !meta.IsNoMatchError(last), nil
	})
	return last
}
