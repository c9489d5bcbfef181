package tenancy

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"bulkhead.dev/bulkhead/internal/managed"
)

// QuotaName returns the name of the ResourceQuota that holds a namespace's share.
func QuotaName(tenant string) string { return "bulkhead-tenant-" + tenant }

// Holder is a namespace that gets a share of a tenant's quota.
type Holder struct {
	Namespace string
	Closed    bool
	Created   time.Time
	// Quota is nil until the namespace has a share.
	Quota  *corev1.ResourceQuota
	Wanted corev1.ResourceList
	Idle   bool
}

// Distribute returns the next limits for each holder. See Rebalance.
func Distribute(limits corev1.ResourceList, holders []Holder) []corev1.ResourceList {
	next := make([]corev1.ResourceList, len(holders))
	for i := range next {
		next[i] = corev1.ResourceList{}
	}
	for name, limit := range limits {
		scale := scaleOf(name)
		shares := make([]Share, len(holders))
		for i, holder := range holders {
			shares[i] = Share{Wanted: units(holder.Wanted[name], scale), Idle: holder.Idle}
			if quota := holder.Quota; quota != nil {
				shares[i].Hard = units(quota.Spec.Hard[name], scale)
				shares[i].Acknowledged = units(quota.Status.Hard[name], scale)
				shares[i].Used = units(quota.Status.Used[name], scale)
			}
		}
		total := units(limit, scale)
		if resource.NewScaledQuantity(total, scale).Cmp(limit) > 0 {
			total = max(total-1, 0) // units rounds up, and a limit must not grow
		}
		for i, amount := range Rebalance(total, shares) {
			quantity := resource.NewScaledQuantity(amount, scale)
			quantity.Format = limit.Format
			next[i][name] = *quantity
		}
	}
	return next
}

// scaleOf gives the unit in which a resource is handed out: millicores, or whole bytes and objects.
func scaleOf(name corev1.ResourceName) resource.Scale {
	switch name {
	case corev1.ResourceCPU, corev1.ResourceRequestsCPU, corev1.ResourceLimitsCPU:
		return resource.Milli
	default:
		return 0
	}
}

func units(quantity resource.Quantity, scale resource.Scale) int64 {
	const most = math.MaxInt64 / 4
	if quantity.Cmp(*resource.NewScaledQuantity(most, scale)) > 0 {
		return most
	}
	return max(quantity.ScaledValue(scale), 0)
}

// QuotaObject returns the ResourceQuota for a share.
func QuotaObject(tenant, namespace string, hard corev1.ResourceList) *unstructured.Unstructured {
	return managed.From(&corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: QuotaName(tenant), Namespace: namespace},
		Spec:       corev1.ResourceQuotaSpec{Hard: hard},
	}, SourceOf(tenant))
}

// ParseResources reads a list such as "requests.cpu=8, pods=20".
func ParseResources(text string) (corev1.ResourceList, error) {
	resources := corev1.ResourceList{}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		name, value, _ := strings.Cut(item, "=")
		value = strings.TrimSpace(value)
		if !amount.MatchString(value) {
			return nil, fmt.Errorf("%q is not RESOURCE=AMOUNT, such as requests.cpu=8", item)
		}
		quantity, err := resource.ParseQuantity(value)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", item, err)
		}
		resources[corev1.ResourceName(strings.TrimSpace(name))] = quantity
	}
	return resources, nil
}

// amount leaves out exponents, with which a short text can ask for a number too long to compare.
var amount = regexp.MustCompile(`^[0-9]{1,19}(\.[0-9]{1,9})?([mkMGTP]|[KMGTP]i)?$`)

var exceeded = regexp.MustCompile(`exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: `)

// Shortfall reads Kubernetes' message about a create that a tenant's share refused, and returns the share that would
// have admitted it.
func Shortfall(tenant, message string) corev1.ResourceList {
	match := exceeded.FindStringSubmatch(message)
	if match == nil || match[1] != QuotaName(tenant) {
		return nil
	}
	needed, _ := ParseResources(match[2])
	used, _ := ParseResources(match[3])
	for name, quantity := range needed {
		quantity.Add(used[name])
		needed[name] = quantity
	}
	return needed
}
