---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: pools.bulkhead.dev
spec:
  group: bulkhead.dev
  names:
    categories:
    - bulkhead
    kind: Pool
    listKind: PoolList
    plural: pools
    shortNames:
    - bhpool
    singular: pool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodeSelector
      name: Selector
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.overlaps.count
      name: Overlaps
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Pool is a set of nodes.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: PoolSpec says which nodes are in a pool.
            properties:
              idsPerPod:
                default: 65536
                description: IDsPerPod is how many user IDs kubelet gives each pod
                  on these nodes.
                format: int64
                maximum: 4294901760
                minimum: 65536
                multipleOf: 65536
                type: integer
              network:
                description: Network records how the pool's pods get their addresses.
                  No rule reads it.
                properties:
                  cni:
                    enum:
                    - aws-vpc
                    - cilium-eni
                    - cilium-cidr
                    - host-local
                    - azure
                    - gke
                    - calico
                    type: string
                  reservedENIs:
                    description: ReservedENIs counts the interfaces that give pods
                      no addresses.
                    format: int32
                    minimum: 0
                    type: integer
                required:
                - cni
                type: object
              nodeSelector:
                additionalProperties:
                  description: LabelValue is the value of a label.
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: NodeSelector holds the labels that all of the pool's
                  nodes have. It cannot be empty.
                maxProperties: 4
                minProperties: 1
                type: object
                x-kubernetes-validations:
                - message: every key must be a label key
                  rule: self.all(k, k.matches('^([a-z0-9][-a-z0-9.]{0,252}/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              tolerations:
                description: Tolerations are added to the pods that go to the pool.
                items:
                  description: Toleration tolerates one of a pool's taints.
                  properties:
                    effect:
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      maxLength: 317
                      pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                    operator:
                      description: A toleration operator is the set of operators that
                        can be used in a toleration.
                      enum:
                      - Equal
                      - Exists
                      type: string
                    value:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - key
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .value
                    message: value must be absent when operator is Exists
                    rule: '!has(self.operator) || self.operator != ''Exists'' || !has(self.value)'
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
            required:
            - nodeSelector
            type: object
          status:
            description: PoolStatus describes a pool's nodes.
            properties:
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              nodes:
                description: Nodes counts the nodes in the pool.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              overlaps:
                description: Overlaps are the other pools that have some of the same
                  nodes.
                properties:
                  count:
                    description: Count is how many there are.
                    format: int32
                    type: integer
                  examples:
                    description: Examples describes the first few.
                    items:
                      type: string
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - count
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 63 characters and no dots
          rule: self.metadata.name.matches('^[a-z0-9-]{1,63}$')
    served: true
    storage: true
    subresources:
      status: {}
