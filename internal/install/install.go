// Package install puts Bulkhead on a cluster, from the files of its Helm chart.
package install

import (
	"context"
	"errors"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/internal/managed"
)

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

// Run applies Objects. It returns once every kind is served.
func Run(ctx context.Context, c client.Client, options Options) ([]Result, error) {
	objects, err := Objects(options)
	if err != nil {
		return nil, err
	}
	needed := admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy")
	if _, err := c.RESTMapper().RESTMapping(needed.GroupKind(), needed.Version); meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("this cluster does not serve %s %s, which Bulkhead needs and Kubernetes has from 1.30", needed.Kind, needed.Version)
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
