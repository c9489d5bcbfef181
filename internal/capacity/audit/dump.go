package audit

import (
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// DumpCommand saves what a Dump needs.
const DumpCommand = "kubectl get nodes,daemonsets,pods,configmaps,events -A -o yaml"

// Dump gathers a cluster from saved objects. Of an object that comes twice, the first counts.
type Dump struct {
	cluster Cluster
	seen    map[dumped]bool
	hasPods bool
}

type dumped struct {
	schema.GroupKind
	types.NamespacedName
}

// Add takes one object. It passes over other kinds, and over fields that a newer Kubernetes has.
func (d *Dump) Add(object *unstructured.Unstructured) error {
	id := dumped{object.GroupVersionKind().GroupKind(), types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}}
	if d.seen == nil {
		d.seen, d.cluster.ConfigMaps = map[dumped]bool{}, map[types.NamespacedName]map[string]string{}
	}
	if d.seen[id] {
		return nil
	}
	d.seen[id] = true

	c := &d.cluster
	switch id.GroupKind.String() {
	case "Node":
		return decode(object, func(node *corev1.Node) { c.Nodes = append(c.Nodes, *node) })
	case "Pod":
		d.hasPods = true
		return decode(object, c.Add)
	case "DaemonSet.apps":
		return decode(object, func(set *appsv1.DaemonSet) { c.DaemonSets = append(c.DaemonSets, *set) })
	case "ConfigMap":
		return decode(object, func(configMap *corev1.ConfigMap) { c.ConfigMaps[id.NamespacedName] = configMap.Data })
	case "Event":
		return decode(object, func(event *corev1.Event) { c.Events = append(c.Events, *event) })
	case "Pool." + v1alpha1.Group:
		return decode(object, func(pool *v1alpha1.Pool) { c.Pools = append(c.Pools, *pool) })
	}
	return nil
}

func decode[T any](object *unstructured.Unstructured, keep func(*T)) error {
	// The JSON decoder, unlike the converter, names the field that has the wrong type.
	typed := new(T)
	data, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(data, typed)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
	}
	keep(typed)
	return nil
}

// Cluster returns what was gathered.
func (d *Dump) Cluster() (*Cluster, error) {
	c := d.cluster
	if len(c.Nodes) == 0 {
		return nil, errors.New("there is no Node; save the cluster with " + DumpCommand)
	}
	if len(c.DaemonSets) == 0 {
		c.Warnings = append(c.Warnings, "there is no DaemonSet, so the plugin and host-network pods may be missed; save the cluster with "+DumpCommand)
	} else if !d.hasPods {
		c.Warnings = append(c.Warnings, "there is no Pod, so static pods and addresses in use are missed; save the cluster with "+DumpCommand)
	}
	return &c, nil
}
