apiVersion: bulkhead.dev/v1alpha1
kind: SecurityProfile
metadata:
  name: default-1.0-0
  labels: {bulkhead.dev/shipped: "true"}
spec:
  description: A hardened control plane, and no pod with power over its node. Breaks no ordinary workload.
  rules:
    - {kind: BootstrapPolicy, name: hardened-1.0}
    - {kind: WorkloadPolicy, name: baseline-1.0}
