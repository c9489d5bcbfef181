apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: imagerules.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: ImageRule, plural: imagerules}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: While enforced, an ImageRule refuses pods with an image that is tagged latest.
