apiVersion: v1
kind: Namespace
metadata:
  name: oil-dev
  labels: {bulkhead.dev/tenant: oil}
---
apiVersion: v1
kind: Namespace
metadata:
  name: gas-dev
  labels: {bulkhead.dev/tenant: gas}
