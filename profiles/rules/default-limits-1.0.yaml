apiVersion: bulkhead.dev/v1alpha1
kind: NamespaceTemplate
metadata:
  name: default-limits-1.0
  labels: {bulkhead.dev/shipped: "true"}
spec:
  objects:
    # Requests only: a default limit would refuse every container that asks for more than it.
    - apiVersion: v1
      kind: LimitRange
      metadata: {name: bulkhead-defaults}
      spec:
        limits:
          - type: Container
            defaultRequest: {cpu: 10m, memory: 32Mi}
