package read

import (
	"context"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// pages answers the token "" with the pod first, and "later" with the pod last. The token between them has expired.
type pages struct {
	client.Reader
	// offered is the token that comes with that refusal.
	offered string
}

func (p pages) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	pods := list.(*corev1.PodList)
	switch new(client.ListOptions).ApplyOptions(options).Continue {
	case "":
		pods.Items, pods.Continue = []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "first"}}}, "expired"
	case "later":
		pods.Items = []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "last"}}}
	default:
		err := apierrors.NewResourceExpired("too old")
		err.ErrStatus.Continue = p.offered
		return err
	}
	return nil
}

func TestAListOutlivesItsRevisionOnlyWhereTheServerOffersTo(t *testing.T) {
	for offered, want := range map[string][]string{"later": {"first", "last"}, "": {"first"}} {
		var got []string
		err := each(t.Context(), pages{offered: offered}, &corev1.PodList{}, func(pod *corev1.Pod) { got = append(got, pod.Name) })
		if !slices.Equal(got, want) || apierrors.IsResourceExpired(err) != (offered == "") {
			t.Errorf("offered %q: got %v and %v", offered, got, err)
		}
	}
}
