package tenancy

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

func resources(t *testing.T, text string) corev1.ResourceList {
	t.Helper()
	list, err := ParseResources(text)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestDistributeHandsOutWholeUnits(t *testing.T) {
	got := Distribute(resources(t, "requests.cpu=1, requests.memory=3Gi, pods=3500m"), make([]Holder, 2))
	want := []corev1.ResourceList{
		resources(t, "requests.cpu=500m, requests.memory=1536Mi, pods=2"),
		resources(t, "requests.cpu=500m, requests.memory=1536Mi, pods=1"),
	}
	if !equality.Semantic.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestParseResourcesRefuses(t *testing.T) {
	for _, text := range []string{"pods", "pods=", "pods=-1", "pods=many", "pods=1e999999999", "pods: 1"} {
		if _, err := ParseResources(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestShortfall(t *testing.T) {
	const message = `Error creating: pods "a" is forbidden: exceeded quota: bulkhead-tenant-oil, ` +
		"requested: pods=1,requests.cpu=2, used: pods=3,requests.cpu=500m, limited: pods=3,requests.cpu=1"
	if got := Shortfall("oil", message); !equality.Semantic.DeepEqual(got, resources(t, "pods=4,requests.cpu=2500m")) {
		t.Errorf("got %v", got)
	}
	if got := Shortfall("gas", message); got != nil {
		t.Errorf("another quota's refusal gives %v", got)
	}
}
