apiVersion: bulkhead.dev/v1alpha1
kind: NamespaceTemplate
metadata:
  name: default-deny-1.0
  labels: {bulkhead.dev/shipped: "true"}
spec:
  objects:
    - apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: bulkhead-default-deny}
      spec:
        podSelector: {}
        policyTypes: [Ingress, Egress]
        ingress:
          - from: [{podSelector: {}}]
        egress:
          - to: [{podSelector: {}}]
          - to:
              - namespaceSelector:
                  matchLabels: {kubernetes.io/metadata.name: kube-system}
            ports:
              - {protocol: UDP, port: 53}
              - {protocol: TCP, port: 53}
