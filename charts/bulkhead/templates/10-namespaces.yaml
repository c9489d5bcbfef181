apiVersion: v1
kind: Namespace
metadata:
  name: bulkhead-system
  # The agent shares the host's processes and mounts its directories, which no stricter level admits.
  labels: {pod-security.kubernetes.io/enforce: privileged}
  annotations: {helm.sh/resource-policy: keep} # it records what is in force
---
# The controller proves the policies here, by dry run. Nothing ever runs in it.
apiVersion: v1
kind: Namespace
metadata:
  name: bulkhead-canary
  labels: {app.kubernetes.io/name: bulkhead}
