apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.scheduling.volcano.sh
  annotations:
    # Deleting a definition deletes every object of its kind.
    helm.sh/resource-policy: keep
spec:
  group: scheduling.volcano.sh
  scope: Cluster
  names:
    kind: Queue
    listKind: QueueList
    plural: queues
    singular: queue
    shortNames: [q]
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Parent, type: string, jsonPath: .spec.parent}
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Weight, type: integer, jsonPath: .spec.weight}
        - {name: Pending, type: integer, jsonPath: .status.pending}
        - {name: Inqueue, type: integer, jsonPath: .status.inqueue}
        - {name: Running, type: integer, jsonPath: .status.running}
        - {name: Allocated, type: string, jsonPath: .status.allocated, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A team's or a department's part of the cluster.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              properties:
                weight:
                  description: Its part of what its siblings' `deserved` leave.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 65535
                  default: 1
                deserved:
                  description: Its share. Others may borrow it, and it can be taken back.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{type: integer}, {type: string}]
                    minimum: 0
                    pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                capability:
                  description: A hard limit. Resources that it leaves out are not limited.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{type: integer}, {type: string}]
                    minimum: 0
                    pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                guarantee:
                  type: object
                  properties:
                    resource:
                      description: What is kept for it even while it is idle.
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        anyOf: [{type: integer}, {type: string}]
                        minimum: 0
                        pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                reclaimable:
                  description: Whether other queues may evict its pods to get their share.
                  type: boolean
                  default: true
                priority:
                  description: Higher queues are served first, and reclaimed from last.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 2147483647
                parent:
                  description: The queue above it; root if it is empty.
                  type: string
                  maxLength: 253
                affinity:
                  description: Berth places no pod in a queue that requires node groups.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                dequeueStrategy:
                  description: Accepted, and not used.
                  type: string
                type:
                  description: Accepted, and not used.
                  type: string
                extendClusters:
                  description: Accepted, and not used.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                state:
                  description: Only a queue whose state is Open or empty admits groups and places pods.
                  type: string
                allocated:
                  description: What the placed pods in it and below it request.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{type: integer}, {type: string}]
                    minimum: 0
                    pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                pending: {type: integer, format: int32, minimum: 0}
                inqueue: {type: integer, format: int32, minimum: 0}
                running: {type: integer, format: int32, minimum: 0}
                unknown: {type: integer, format: int32, minimum: 0}
                completed: {type: integer, format: int32, minimum: 0}
