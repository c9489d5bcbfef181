apiVersion: v1
kind: Namespace
metadata:
  name: bulkhead-system
  # The agent shares the host's processes and mounts its directories, which no stricter level admits.
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: bulkhead-controller, namespace: bulkhead-system}
---
# Templates may hold objects of any kind, RBAC among them, so the controller equals cluster-admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "bulkhead:controller"}
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "bulkhead:controller"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "bulkhead:controller"}
subjects:
  - {kind: ServiceAccount, name: bulkhead-controller, namespace: bulkhead-system}
