apiVersion: bulkhead.dev/v1alpha1
kind: WorkloadPolicy
metadata:
  name: baseline-1.0
  labels: {bulkhead.dev/shipped: "true"}
spec:
  podSecurity: {level: baseline, version: v1.37}
  userNamespaces: {mode: "off"}
