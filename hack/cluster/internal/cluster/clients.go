package cluster

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"bulkhead.dev/bulkhead/hack/cluster/internal/pki"
	"bulkhead.dev/bulkhead/hack/cluster/internal/state"
)

const tokenLifetime = 365 * 24 * time.Hour

// Client connects to the cluster with the named kubeconfig of its directory.
func Client(dir state.Dir, name string) (kubernetes.Interface, error) {
	config, err := clientcmd.BuildConfigFromFlags("", dir.Kubeconfig(name))
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return kubernetes.NewForConfig(config)
}

// WriteKubeconfig writes a kubeconfig that acts as account, given as NAMESPACE/NAME.
func WriteKubeconfig(ctx context.Context, dir state.Dir, account, path string) error {
	namespace, name, _ := strings.Cut(account, "/")
	if namespace == "" || name == "" {
		return fmt.Errorf("%q does not name a service account; write NAMESPACE/NAME", account)
	}
	spec, err := dir.LoadSpec()
	if err != nil {
		return err
	}
	client, err := Client(dir, state.Admin)
	if err != nil {
		return err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))}}
	issued, err := client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("get a token for %s: %w", account, err)
	}
	ca, err := os.ReadFile(dir.Cert(pki.ClusterCA))
	if err != nil {
		return err
	}
	return pki.WriteKubeconfig(path, spec, ca, &clientcmdapi.AuthInfo{Token: issued.Status.Token})
}
