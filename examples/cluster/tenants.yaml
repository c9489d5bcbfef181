apiVersion: bulkhead.dev/v1alpha1
kind: Tenant
metadata: {name: oil}
spec:
  owners: [{kind: User, name: oil-owner}]
  pools:
    allowed: [shared, oil-*]
    default: [shared]
---
apiVersion: bulkhead.dev/v1alpha1
kind: Tenant
metadata: {name: gas}
spec:
  owners: [{kind: User, name: gas-owner}]
  pools:
    allowed: [shared]
    default: [shared]
