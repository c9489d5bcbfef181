apiVersion: bulkhead.dev/v1alpha1
kind: SecurityProfileSelector
metadata: {name: current}
spec:
  enforce: multitenant-1.0-0
  exemptNamespaces: [monitoring, infra-*]
  pools: # for namespaces that have no tenant
    allowed: [shared, platform]
    default: [shared]
