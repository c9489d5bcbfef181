package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/internal/admission/grant"
)

const bulkTenants = 100

// bulk compares 100 tenants of 5 namespaces with the same objects written directly, each from 8 connections. Its floor
// is the writes that opening a namespace takes, in exempt namespaces and with no Tenant. Half of the direct writes come
// before Bulkhead's, and half after.
func (s *site) bulk(ctx context.Context) error {
	objects, err := s.sampleObjects(ctx)
	var role rbacv1.ClusterRole
	var binding rbacv1.ClusterRoleBinding
	var granted corev1.Namespace
	key := client.ObjectKey{Name: "bulkhead:tenant:t0"}
	err = errors.Join(err, s.admin.Get(ctx, key, &role), s.admin.Get(ctx, key, &binding), s.admin.Get(ctx, client.ObjectKey{Name: s.governed}, &granted))
	if err != nil {
		return err
	}
	written := 0
	half := func(took *timings, write func(ctx context.Context, namespace string) error) error {
		written += bulkTenants / 2
		return errors.Join(took.add(func() error {
			return inParallel(ctx, bulkTenants/2, func(ctx context.Context, i int) error {
				name := fmt.Sprint(plainPrefix, written+i)
				err := errors.Join(s.admin.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: named("", name), Rules: role.Rules}),
					s.admin.Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: named("", name), RoleRef: binding.RoleRef, Subjects: binding.Subjects}))
				for j := 0; j < perTenant && err == nil; j++ {
					err = write(ctx, fmt.Sprintf("%s-%d", name, j))
				}
				return err
			})
		}), s.awaitEnforced(ctx))
	}
	directly := func(ctx context.Context, name string) error { return s.writeDirectly(ctx, name, objects) }
	asOpening := func(ctx context.Context, name string) error {
		return s.writeAsOpening(ctx, name, objects, granted.Annotations)
	}
	var plain, floor, ours timings
	err = errors.Join(half(&plain, directly), half(&floor, asOpening),
		ours.add(func() error { return s.addTenants(ctx, "bulk", bulkTenants) }), s.awaitEnforced(ctx),
		half(&floor, asOpening), half(&plain, directly))
	if err != nil {
		return err
	}
	base := (plain[0] + plain[1]).Seconds()
	report("100 tenants of 5 namespaces, over plain writes", "%.2fx (%.1f s over %.1f s)", ours[0].Seconds()/base, ours[0].Seconds(), base)
	report("The same, with only the writes of each opening", "%.2fx", (floor[0]+floor[1]).Seconds()/base)
	return nil
}

// writeAsOpening writes a namespace's policies, then annotations as large as its grant, and only then lets its owners in.
func (t *target) writeAsOpening(ctx context.Context, name string, objects []client.Object, grantOfAnother map[string]string) error {
	at := slices.IndexFunc(objects, func(object client.Object) bool { _, is := object.(*rbacv1.RoleBinding); return is })
	if err := t.writeDirectly(ctx, name, slices.Concat(objects[:at], objects[at+1:])); err != nil {
		return err
	}
	before := &corev1.Namespace{ObjectMeta: named("", name)}
	after, binding := before.DeepCopy(), objects[at].DeepCopyObject().(client.Object)
	for key, value := range grantOfAnother {
		if rest, is := strings.CutPrefix(key, grant.Prefix); is {
			metav1.SetMetaDataAnnotation(&after.ObjectMeta, "bench.example.com/"+rest, value)
		}
	}
	binding.SetNamespace(name)
	return errors.Join(t.admin.Patch(ctx, after, client.MergeFrom(before)), t.admin.Create(ctx, binding))
}
