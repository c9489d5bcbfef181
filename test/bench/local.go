package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/hack/local"
)

const (
	clusterDir = ".cluster-bench"
	profile    = "multitenant-1.0-0"
	// As in a cluster of 10,000 namespaces, 2,000 tenants and 200 pools.
	perTenant, tenantsPerPool = 5, 10
)

// site is the local cluster, as it grows.
type site struct {
	options
	*local.Cluster
	metricsAddress string
	tenants        int
}

func (o options) measureLocal(ctx context.Context, sizes []int) error {
	// The controller is measured with Go's own settings, not with those that make has for the compiler.
	if err := errors.Join(os.Unsetenv("GOGC"), local.Down(ctx, ".", clusterDir)); err != nil {
		return err
	}
	if !o.keep {
		defer func() { _ = local.Down(context.WithoutCancel(ctx), ".", clusterDir) }() // make down tries again
	}
	s := &site{options: o}
	s.governed, s.owner, s.disposable = "t0-0", "owner-0", true
	if err := s.start(ctx); err != nil {
		return err
	}
	for i, size := range sizes {
		fmt.Printf("At %d namespaces, %d tenants and %d pools:\n", size, size/perTenant, poolOf(size/perTenant-1)+1)
		if err := s.grow(ctx, size/perTenant); err != nil {
			return err
		}
		steps := []step{{"restart", s.restart}, {"admission", s.admission}, {"switch", s.switchProfile}, {"population", s.population}}
		if i == len(sizes)-1 {
			steps = append(steps, step{"bulk", s.bulk}, step{"race", s.race}, step{"unrelated", s.unrelated}, step{"nodes", s.manyNodes})
		}
		if err := s.steps(ctx, steps...); err != nil {
			return err
		}
	}
	if o.keep {
		return nil
	}
	fmt.Println("Apart from that cluster:")
	return errors.Join(local.Down(ctx, ".", clusterDir), s.steps(ctx, step{"agent", measureAgent}, step{"check", measureCheck}))
}

func (s *site) start(ctx context.Context) (err error) {
	if s.Cluster, err = local.Up(ctx, ".", clusterDir, "stand-in", io.Discard); err != nil {
		return err
	}
	if s.keep {
		err = s.Manage(ctx, "upgrade", "--", "--profiling=true").Err
	}
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(err, listenErr, s.connect(s.Kubeconfig), s.Install(ctx)); err != nil {
		return err
	}
	s.metricsAddress = listener.Addr().String()
	selector := &v1alpha1.SecurityProfileSelector{ObjectMeta: named("", v1alpha1.SelectorName)}
	selector.Spec.ExemptNamespaces = []v1alpha1.NamePattern{plainPrefix + "*"}
	return errors.Join(listener.Close(), s.admin.Create(ctx, selector), s.startController(ctx), s.Run(ctx, "", "bulkhead", "profile", "use", profile).Err)
}

func (s *site) startController(ctx context.Context) error {
	return s.StartController(ctx, "--leader-elect=false", "--metrics-bind-address", s.metricsAddress)
}

func poolOf(tenant int) int { return tenant / tenantsPerPool }

// grow adds pools, tenants and their namespaces.
func (s *site) grow(ctx context.Context, tenants int) error {
	for i := poolOf(s.tenants + tenantsPerPool - 1); i <= poolOf(tenants-1); i++ {
		name := fmt.Sprint("pool-", i)
		pool := &v1alpha1.Pool{ObjectMeta: named("", name), Spec: v1alpha1.PoolSpec{NodeSelector: map[string]v1alpha1.LabelValue{"pool": v1alpha1.LabelValue(name)}}}
		if err := s.admin.Create(ctx, pool); err != nil {
			return err
		}
	}
	began, added := time.Now(), tenants-s.tenants
	if err := s.addTenants(ctx, "t", s.tenants, added); err != nil {
		return err
	}
	s.tenants = tenants
	report("Growing to this size", "%.1f ms a namespace", time.Since(began).Seconds()*1000/float64(added*perTenant))
	return s.awaitEnforced(ctx)
}

// addTenants returns once each has its namespaces open and its owner bound.
func (s *site) addTenants(ctx context.Context, prefix string, first, count int) error {
	err := inParallel(ctx, count, func(ctx context.Context, i int) error {
		name, pool := fmt.Sprint(prefix, first+i), fmt.Sprint("pool-", poolOf(first+i))
		owner := fmt.Sprint("owner-", first+i)
		if prefix != "t" {
			owner, pool = "owner-"+name, "pool-0"
		}
		err := s.admin.Create(ctx, &v1alpha1.Tenant{ObjectMeta: named("", name), Spec: v1alpha1.TenantSpec{
			Owners: []v1alpha1.Owner{{Kind: "User", Name: owner}},
			Pools:  &v1alpha1.PoolAccess{Allowed: []v1alpha1.NamePattern{v1alpha1.NamePattern(pool)}, Default: []string{pool}},
		}})
		for j := 0; j < perTenant && err == nil; j++ {
			namespace := &corev1.Namespace{ObjectMeta: named("", fmt.Sprintf("%s-%d", name, j))}
			namespace.Labels = map[string]string{v1alpha1.TenantLabel: name}
			err = s.admin.Create(ctx, namespace)
		}
		return err
	})
	for i := 0; i < count && err == nil; i++ {
		err = until(ctx, 50*time.Millisecond, func() error {
			var tenant v1alpha1.Tenant
			err := s.admin.Get(ctx, client.ObjectKey{Name: fmt.Sprint(prefix, first+i)}, &tenant)
			if err == nil && (tenant.Status.OpenNamespaces < perTenant || !meta.IsStatusConditionTrue(tenant.Status.Conditions, v1alpha1.ConditionReady)) {
				return fmt.Errorf("tenant %s is not ready: %+v", tenant.Name, tenant.Status)
			}
			return err
		})
	}
	return err
}

func (s *site) awaitEnforced(ctx context.Context) error {
	return until(ctx, 100*time.Millisecond, func() error {
		if s.metric(ctx, `bulkhead_profile_enforced{`) != 1 {
			return errors.New("the profile is not enforced")
		}
		return s.idle(ctx)
	})
}
