apiVersion: bulkhead.dev/v1alpha1
kind: Pool
metadata: {name: shared}
spec:
  nodeSelector: {pool: shared}
---
apiVersion: bulkhead.dev/v1alpha1
kind: Pool
metadata: {name: oil-gpu}
spec:
  nodeSelector: {pool: oil-gpu}
  tolerations: [{key: pool, value: oil-gpu, effect: NoSchedule}] # added to the pods that go there
---
apiVersion: bulkhead.dev/v1alpha1
kind: Pool
metadata: {name: platform}
spec:
  nodeSelector: {pool: platform}
