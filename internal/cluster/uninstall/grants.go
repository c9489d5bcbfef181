package uninstall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	psa "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/internal/admission/grant"
	"bulkhead.dev/bulkhead/internal/plan"
)

// removeGrants goes on until it finds none: for a moment, the stamp still puts a grant back, and marks new namespaces.
func (r *remover) removeGrants(ctx context.Context) error {
	for {
		namespaces, err := markedNamespaces(ctx, r)
		namespaces = slices.DeleteFunc(namespaces, func(n corev1.Namespace) bool { return !r.purge && grant.StateOf(&n.ObjectMeta) == "" })
		if err != nil || len(namespaces) == 0 {
			return err
		}
		if relaxed := slices.DeleteFunc(slices.Clone(namespaces), func(n corev1.Namespace) bool { return n.Labels[grant.StandInLabel] == "" }); len(relaxed) > 0 {
			if err := inEach(ctx, relaxed, r.handOverPodSecurity); err != nil {
				return err
			}
			time.Sleep(plan.BridgeTime) // for the requests that are under way, which nothing shows
		}
		if err := inEach(ctx, namespaces, r.removeGrant); err != nil {
			return err
		}
	}
}

// inEach tries a change until it holds, or the namespace is gone.
func inEach(ctx context.Context, namespaces []corev1.Namespace, change func(context.Context, *corev1.Namespace) error) error {
	for _, namespace := range namespaces {
		if err := until(ctx, func() error { return client.IgnoreNotFound(change(ctx, &namespace)) }); err != nil {
			return fmt.Errorf("namespace %s: %w", namespace.Name, err)
		}
	}
	return nil
}

// handOverPodSecurity has the label hold a relaxed namespace's level before the stand-in lets go. The two read the
// namespace one after the other, so a request could else find the label still lax, and the stand-in gone.
func (r *remover) handOverPodSecurity(ctx context.Context, namespace *corev1.Namespace) error {
	level := ungranted(&namespace.ObjectMeta, r.purge).Labels[psa.EnforceLevelLabel]
	if level == "" {
		return nil
	}
	raised := namespace.DeepCopy()
	raised.Labels[psa.EnforceLevelLabel] = level
	if err := r.Patch(ctx, raised, client.MergeFrom(namespace)); err != nil {
		return err
	}
	if raised.Labels[psa.EnforceLevelLabel] != level {
		return errors.New("something keeps putting back its Pod Security label")
	}
	return nil
}

func (r *remover) removeGrant(ctx context.Context, namespace *corev1.Namespace) error {
	stripped := namespace.DeepCopy()
	stripped.ObjectMeta = ungranted(&namespace.ObjectMeta, r.purge)
	if err := r.Patch(ctx, stripped, client.MergeFrom(namespace)); err != nil {
		return err
	}
	if grant.StateOf(&stripped.ObjectMeta) != "" || r.purge && stripped.Annotations[keptLabelsAnnotation] != "" {
		return errors.New("something keeps putting back its grant")
	}
	return nil
}
