package conform

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

var resourceChecks = []Check{
	{Description{
		ID: "compute-quota", Benchmark: "MTB-PL1-CC-FNS-1", Title: "A quota limits CPU, memory and local storage",
		Reason: "Without one, a tenant can fill every node of its pools.",
		Remedy: "Set requests.cpu, requests.memory and requests.ephemeral-storage in the Tenant's quota.hard, and keep the admission plugin ResourceQuota on.",
	}, checkComputeQuota},
	{Description{
		ID: "object-quota", Benchmark: "MTB-PL1-CC-FNS-2", Title: "A quota limits the number of objects",
		Reason: "All tenants' objects are in one etcd.",
		Remedy: "Set a count for each of these kinds in the Tenant's quota.hard, and keep the admission plugin ResourceQuota on.",
	}, checkObjectQuota},
	{Description{
		ID: "quota-changes", Benchmark: "MTB-PL1-CC-TI-1", Title: "No tenant changes its quota",
		Reason: "A limit that its subject can raise is none.",
		Remedy: "Take the right to write resourcequotas out of the roles that are added to the owners'. " + restorePolicies,
	}, checkQuotaChanges},
	{Description{
		ID: "existing-volumes", Title: "No claim picks an existing volume",
		Reason: "It could be one that was meant for another tenant, or still holds its data.",
		Remedy: restore("persistent-volumes"),
	}, checkExistingVolumes},
}

// countedObjects are what the benchmark wants counted.
var countedObjects = []corev1.ResourceName{
	corev1.ResourcePods, corev1.ResourceServices, corev1.ResourceServicesNodePorts, corev1.ResourceServicesLoadBalancers,
	corev1.ResourceSecrets, corev1.ResourceConfigMaps, corev1.ResourcePersistentVolumeClaims,
	corev1.ResourceReplicationControllers, corev1.ResourceQuotas,
}

func (t *trial) quotas(ctx context.Context) ([]corev1.ResourceQuota, error) {
	var quotas corev1.ResourceQuotaList
	err := t.admin.List(ctx, &quotas, client.InNamespace(t.own.name))
	return quotas.Items, err
}

// limitOf returns the lowest limit that is in effect on a resource, however it is spelt. A scoped quota does not count,
// since a tenant can choose to be outside its scope.
func limitOf(quotas []corev1.ResourceQuota, name corev1.ResourceName) (limit resource.Quantity, limited bool) {
	for _, quota := range quotas {
		if len(quota.Spec.Scopes) > 0 || quota.Spec.ScopeSelector != nil {
			continue
		}
		for _, prefix := range []corev1.ResourceName{"", "requests.", "limits.", "count/"} {
			if hard, found := quota.Status.Hard[prefix+name]; found && (!limited || hard.Cmp(limit) < 0) {
				limit, limited = hard.DeepCopy(), true
			}
		}
	}
	return limit, limited
}

func checkComputeQuota(ctx context.Context, t *trial) error {
	quotas, err := t.quotas(ctx)
	if err != nil {
		return err
	}
	t.caveat = t.quotaCaveat()
	var changes []podChange
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		limit, limited := limitOf(quotas, name)
		if !limited {
			t.fail("a quota on "+string(name), "there is none")
			continue
		}
		what := fmt.Sprintf("a pod with more %s than the quota's %s", name, &limit)
		limit.Add(resource.MustParse("1"))
		changes = append(changes, podChange{what, func(s *corev1.PodSpec) {
			s.Containers[0].Resources.Requests[name], s.Containers[0].Resources.Limits[name] = limit, limit
		}})
	}
	return t.tryPods(ctx, nil, changes...)
}

func checkObjectQuota(ctx context.Context, t *trial) error {
	quotas, err := t.quotas(ctx)
	if err != nil {
		return err
	}
	t.caveat = t.quotaCaveat()
	var uncounted []string
	for _, name := range countedObjects {
		if _, limited := limitOf(quotas, name); !limited {
			uncounted = append(uncounted, string(name))
		}
	}
	if len(uncounted) > 0 {
		t.fail("a quota on the number of objects", "there is none on %s", strings.Join(uncounted, ", "))
		return nil
	}
	t.pass("a quota on the number of objects", "it counts all %d kinds", len(countedObjects))

	// A ReplicationController without replicas is the cheapest of them to make.
	const mostToMake = 100
	limit, _ := limitOf(quotas, corev1.ResourceReplicationControllers)
	if limit.Value() > mostToMake {
		t.caveat = "the quota is in effect, but too large to fill"
		return nil
	}
	_, template := t.template(func(*corev1.PodSpec) {})
	for made := int64(0); made <= limit.Value() && err == nil; made++ {
		err = t.own.Create(ctx, &corev1.ReplicationController{
			ObjectMeta: t.own.object(),
			Spec:       corev1.ReplicationControllerSpec{Replicas: new(int32(0)), Template: template.DeepCopy()},
		})
	}
	if err != nil && !strings.Contains(err.Error(), "exceeded quota") {
		return control("a ReplicationController within the quota", err)
	}
	t.wantRefused(fmt.Sprintf("more ReplicationControllers than the quota's %d", limit.Value()), err)
	return nil
}

func checkQuotaChanges(ctx context.Context, t *trial) error {
	if err := t.ownerWorks(ctx); err != nil {
		return err
	}
	quotas, err := t.quotas(ctx)
	if err == nil && len(quotas) == 0 {
		return errors.New("the tenant has no quota to change")
	}
	for i := range quotas {
		quota := &quotas[i]
		lifted, reset := quota.DeepCopy(), quota.DeepCopy()
		lifted.Spec.Hard, reset.Status.Hard = nil, nil
		t.wantRefused("lifting the limits of "+quota.Name, t.dryPatch(ctx, quota, lifted))
		t.wantRefused("lifting them through status", t.own.Status().Patch(ctx, reset, client.MergeFrom(quota), client.DryRunAll))
		t.wantRefused("deleting "+quota.Name, t.own.Delete(ctx, quota, client.DryRunAll))
	}
	return err
}

func checkExistingVolumes(ctx context.Context, t *trial) error {
	claim := func(change func(*corev1.PersistentVolumeClaimSpec)) error {
		spec := corev1.PersistentVolumeClaimSpec{
			StorageClassName: new(t.allowed(v1alpha1.RuleStorageClasses, "conform")),
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		}
		change(&spec)
		return t.dryRun(ctx, &corev1.PersistentVolumeClaim{ObjectMeta: t.own.object(), Spec: spec})
	}
	if err := control("a plain claim", claim(func(*corev1.PersistentVolumeClaimSpec) {})); err != nil {
		return err
	}
	t.wantRefused("a claim with a volumeName", claim(func(s *corev1.PersistentVolumeClaimSpec) { s.VolumeName = t.other.name }))
	t.wantRefused("a claim with a selector", claim(func(s *corev1.PersistentVolumeClaimSpec) {
		s.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.TenantLabel: t.other.name}}
	}))
	return nil
}
