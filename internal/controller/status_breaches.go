package controller

import (
	"context"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"bulkhead.dev/bulkhead/internal/admission/evaluate"
	"bulkhead.dev/bulkhead/internal/admission/policy"
	"bulkhead.dev/bulkhead/internal/cluster/read"
	"bulkhead.dev/bulkhead/internal/object/digest"
	"bulkhead.dev/bulkhead/internal/object/scheme"
	"bulkhead.dev/bulkhead/internal/plan"
	"bulkhead.dev/bulkhead/internal/plan/breach"
)

// breaches finds the objects that void a rule, for the status reconciler. It judges a namespace again only once that,
// an object in it, or a namespace that it picks by name has changed.
type breaches struct {
	cached client.Reader
	// judged has the objects that rules judge. Our label is not enough to leave one out.
	judged   cache.Cache
	optional *optionalKinds
	// changed has the names of namespaces. Event handlers write it, so it alone is shared.
	changed  sync.Map
	verdicts map[string]verdict
	// judge gave the verdicts, and policies is a digest of those that it has compiled in.
	judge    breach.Judge
	policies string
}

type verdict struct {
	// of is the namespace's resource version.
	of    string
	found []breach.Breach
}

// watchBreaches has a reconciler of the whole cluster run whenever they may have changed.
func watchBreaches(manager ctrl.Manager, e *env, reconciler *builder.Builder) (*breaches, error) {
	judged, err := e.addCache(manager, cache.Options{DefaultTransform: slimJudged, NewInformer: e.health.newInformerOf(breach.Judged)})
	if err != nil {
		return nil, err
	}
	b := &breaches{cached: e.cached, judged: judged}
	for _, kind := range breach.Kinds() {
		example, err := scheme.Scheme.New(kind)
		if err != nil {
			return nil, err
		}
		reconciler.WatchesRawSource(source.Kind(judged, example.(client.Object), enqueue(briefly, b.objectChanged), contentChanged))
	}
	b.optional = watchOptionalKinds(e, judged, reconciler, enqueue(briefly, b.objectChanged))
	reconciler.Watches(&corev1.Namespace{}, enqueue(briefly, b.namespaceChanged))
	return b, nil
}

// slimJudged drops what no rule reads.
func slimJudged(item any) (any, error) {
	switch object := item.(type) {
	case *corev1.Service:
		object.Status = corev1.ServiceStatus{}
	case *networkingv1.Ingress:
		object.Status = networkingv1.IngressStatus{}
	case *corev1.PersistentVolumeClaim:
		object.Status = corev1.PersistentVolumeClaimStatus{}
	case *unstructured.Unstructured:
		unstructured.RemoveNestedField(object.Object, "status")
		unstructured.RemoveNestedField(object.Object, "spec", "rules") // of a route
	}
	if object, is := item.(client.Object); is {
		annotations := maps.Clone(object.GetAnnotations())
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		object.SetAnnotations(sharedTexts(annotations))
		object.SetLabels(sharedTexts(object.GetLabels()))
		object.SetManagedFields(nil)
	}
	return item, nil
}

// contentChanged ignores an update of which the cache keeps nothing.
var contentChanged predicate.Predicate = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before := e.ObjectOld.DeepCopyObject().(client.Object)
	before.SetResourceVersion(e.ObjectNew.GetResourceVersion())
	return !equality.Semantic.DeepEqual(before, e.ObjectNew)
}}

func (b *breaches) objectChanged(_ context.Context, object client.Object) []string {
	b.changed.Store(object.GetNamespace(), nil)
	return []string{whole.Name}
}

func (b *breaches) namespaceChanged(ctx context.Context, namespace client.Object) []string {
	var pickers networkingv1.NetworkPolicyList
	logWatchError(ctx, b.cached.List(ctx, &pickers, client.MatchingFields{byPickedName: namespace.GetName()}, shared))
	for i := range pickers.Items {
		b.changed.Store(pickers.Items[i].Namespace, nil)
	}
	return []string{whole.Name}
}

// in returns those in some namespaces, and forgets all other namespaces.
func (b *breaches) in(ctx context.Context, namespaces []corev1.Namespace, compiled []policy.Validating) (all []breach.Breach, err error) {
	otherKinds, err := b.optional.follow(ctx)
	if otherKinds {
		b.verdicts = nil
	}
	if err != nil {
		return nil, err
	}
	if policies := digest.Of(compiled); policies != b.policies {
		if b.judge, err = breach.NewJudge(compiled...); err != nil {
			return nil, err
		}
		b.policies, b.verdicts = policies, nil
	}
	verdicts := make(map[string]verdict, len(namespaces))
	for i := range namespaces {
		namespace := &namespaces[i]
		if !plan.Governs(&namespace.ObjectMeta) {
			continue
		}
		known := b.verdicts[namespace.Name]
		if _, changed := b.changed.LoadAndDelete(namespace.Name); changed || known.of != namespace.ResourceVersion {
			if known.found, err = b.find(ctx, namespace); err != nil {
				b.verdicts = nil // some changes have been taken, and are not in them
				return nil, err
			}
			known.of = namespace.ResourceVersion
		}
		verdicts[namespace.Name], all = known, append(all, known.found...)
	}
	for name := range b.changed.Range {
		if _, governed := verdicts[name.(string)]; !governed {
			b.changed.Delete(name)
		}
	}
	b.verdicts = verdicts
	return all, nil
}

func (b *breaches) find(ctx context.Context, namespace *corev1.Namespace) ([]breach.Breach, error) {
	objects, err := b.optional.in(namespace.Name)
	if err != nil {
		return nil, err
	}
	for _, kind := range breach.Kinds() {
		list := read.EmptyList(kind)
		if err := b.judged.List(ctx, list, client.InNamespace(namespace.Name), shared); err != nil {
			return nil, err
		}
		if err := meta.EachListItem(list, func(item runtime.Object) error { objects = append(objects, item.(evaluate.Object)); return nil }); err != nil {
			return nil, err
		}
	}
	return b.judge.Find(ctx, namespace, objects, func(name string) *corev1.Namespace {
		other := &corev1.Namespace{}
		if b.cached.Get(ctx, client.ObjectKey{Name: name}, other, shared) != nil {
			return nil
		}
		return other
	})
}
