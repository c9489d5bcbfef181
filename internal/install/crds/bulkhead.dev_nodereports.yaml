---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodereports.bulkhead.dev
spec:
  group: bulkhead.dev
  names:
    categories:
    - bulkhead
    kind: NodeReport
    listKind: NodeReportList
    plural: nodereports
    shortNames:
    - bhnr
    singular: nodereport
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.bootstrap[0].policy
      name: Policy
      type: string
    - jsonPath: .spec.bootstrap[0].passed
      name: Passed
      type: integer
    - jsonPath: .spec.bootstrap[0].failed
      name: Failed
      type: integer
    - jsonPath: .spec.bootstrap[0].unknown
      name: Unknown
      type: integer
    - jsonPath: .spec.bootstrap[0].measuredAt
      name: Measured
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          NodeReport holds what was measured on one node. It has the node's name, and is deleted with it. A machine that is
          not a node, such as a member of an external etcd, can have one too.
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
            description: NodeReportSpec has a field for each kind of measurement.
            properties:
              bootstrap:
                description: Bootstrap has the latest results for each BootstrapPolicy.
                items:
                  description: BootstrapReport is how one machine fared against one
                    BootstrapPolicy.
                  properties:
                    components:
                      description: Components are those that were found on the machine.
                        Rules for the others were not judged.
                      items:
                        description: Component is a program that a BootstrapRule is
                          about.
                        enum:
                        - kube-apiserver
                        - kube-controller-manager
                        - kube-scheduler
                        - etcd
                        - kubelet
                        type: string
                      maxItems: 5
                      type: array
                      x-kubernetes-list-type: set
                    failed:
                      format: int32
                      type: integer
                    findings:
                      description: Findings are the results that did not pass.
                      items:
                        description: BootstrapResult is the outcome of one rule on
                          one machine.
                        properties:
                          detail:
                            description: Detail says what was found, and where.
                            maxLength: 1024
                            type: string
                          outcome:
                            description: Outcome is the result of a measurement.
                            enum:
                            - pass
                            - fail
                            - unknown
                            type: string
                          rule:
                            description: Rule is the rule's ID.
                            maxLength: 63
                            type: string
                        required:
                        - detail
                        - outcome
                        - rule
                        type: object
                      maxItems: 128
                      type: array
                      x-kubernetes-list-type: atomic
                    measuredAt:
                      format: date-time
                      type: string
                    passed:
                      format: int32
                      type: integer
                    policy:
                      description: Policy is the policy's name.
                      maxLength: 253
                      type: string
                    revision:
                      description: Revision is a digest of the policy's rules. The
                        report counts for no other rules.
                      maxLength: 64
                      type: string
                    unknown:
                      format: int32
                      type: integer
                  required:
                  - components
                  - failed
                  - measuredAt
                  - passed
                  - policy
                  - revision
                  - unknown
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - policy
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
