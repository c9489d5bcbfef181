// Command rule-controller shows how another controller enforces a rule of its own kind in a Bulkhead profile.
//
// It reads from the selector's status whether a profile that lists an ImageRule is enforced or previewed, acts only in
// the first case, and reports to that profile's status in both.
package main

import (
	"context"
	"flag"
	"log"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

func main() {
	interval := flag.Duration("interval", 10*time.Second, "how often to look")
	flag.Parse()
	if err := v1alpha1.AddToScheme(clientgoscheme.Scheme); err != nil {
		log.Fatal(err)
	}
	c, err := client.New(ctrl.GetConfigOrDie(), client.Options{FieldOwner: "image-rule-controller"})
	if err != nil {
		log.Fatal(err)
	}
	wait.UntilWithContext(ctrl.SetupSignalHandler(), func(ctx context.Context) {
		if err := reconcile(ctx, c); err != nil {
			log.Print(err)
		}
	}, *interval)
}
