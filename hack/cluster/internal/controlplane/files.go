package controlplane

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"

	"bulkhead.dev/bulkhead/hack/cluster/internal/state"
)

// auditPolicy records who changed access, and little else, so that it costs
// nothing on the paths that benchmarks measure.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    verbs: [create, update, patch, delete, deletecollection]
    resources:
      - {group: "", resources: [secrets]}
      - {group: rbac.authorization.k8s.io, resources: [clusterroles, clusterrolebindings]}
      - {group: admissionregistration.k8s.io}
`

const encryptionConfig = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers:
      - secretbox:
          keys: [{name: first, secret: %q}]
`

func auditPolicyPath(dir state.Dir) string      { return dir.Path("config", "audit-policy.yaml") }
func encryptionConfigPath(dir state.Dir) string { return dir.Path("config", "encryption.yaml") }

// WriteFiles writes the configuration files that the command lines name.
func WriteFiles(dir state.Dir) error {
	key := make([]byte, 32)
	if _, err := rand.Read(key); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(auditPolicyPath(dir), []byte(auditPolicy), 0o600),
		os.WriteFile(encryptionConfigPath(dir), fmt.Appendf(nil, encryptionConfig, base64.StdEncoding.EncodeToString(key)), 0o600),
	)
}
