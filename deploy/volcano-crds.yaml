# Generated from deploy/chart by deploy/render. Edit the chart, not this file.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hypernodes.topology.volcano.sh
  annotations:
    # Deleting a definition deletes every object of its kind.
    helm.sh/resource-policy: keep
spec:
  group: topology.volcano.sh
  scope: Cluster
  names:
    kind: HyperNode
    listKind: HyperNodeList
    plural: hypernodes
    singular: hypernode
    shortNames: [hn]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Tier, type: integer, jsonPath: .spec.tier}
        - {name: TierName, type: string, jsonPath: .spec.tierName}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Nodes that are close on the network, such as a rack or a block of racks.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [tier]
              properties:
                tier:
                  description: Lower tiers are closer.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 2147483647
                tierName: {type: string}
                members:
                  type: array
                  items:
                    type: object
                    required: [type, selector]
                    properties:
                      type: {type: string, enum: [Node, HyperNode]}
                      selector:
                        description: Exactly one of these. Labels select only nodes.
                        type: object
                        minProperties: 1
                        maxProperties: 1
                        properties:
                          exactMatch:
                            type: object
                            required: [name]
                            properties:
                              name: {type: string}
                          regexMatch:
                            type: object
                            required: [pattern]
                            properties:
                              pattern: {type: string}
                          labelMatch:
                            type: object
                            properties:
                              matchLabels: {type: object, additionalProperties: {type: string}}
                              matchExpressions:
                                type: array
                                items:
                                  type: object
                                  required: [key, operator]
                                  properties:
                                    key: {type: string}
                                    operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                                    values: {type: array, items: {type: string}}
            status:
              description: Berth does not write it.
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.volcano.sh
  annotations:
    # Deleting a definition deletes every object of its kind.
    helm.sh/resource-policy: keep
spec:
  group: scheduling.volcano.sh
  scope: Namespaced
  names:
    kind: PodGroup
    listKind: PodGroupList
    plural: podgroups
    singular: podgroup
    shortNames: [vpg]
  versions:
    - name: v1beta1
      served: true
      storage: true
      # There is no status subresource, since Volcano's clients expect none.
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Queue, type: string, jsonPath: .spec.queue}
        - {name: MinMember, type: integer, jsonPath: .spec.minMember}
        - {name: Running, type: integer, jsonPath: .status.running}
        - {name: Succeeded, type: integer, jsonPath: .status.succeeded}
        - {name: Failed, type: integer, jsonPath: .status.failed}
        - {name: Message, type: string, jsonPath: '.status.conditions[0].message', priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Pods that start together. A pod of the namespace joins by the annotation scheduling.k8s.io/group-name.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              properties:
                minMember:
                  description: No member is placed until this many can be.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 2147483647
                minTaskMember:
                  description: A minimum for each value of the annotation volcano.sh/task-spec.
                  type: object
                  additionalProperties: {type: integer, format: int32, minimum: 0}
                minResources:
                  description: What its queue must be able to promise before the group is admitted.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{type: integer}, {type: string}]
                    minimum: 0
                    pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                queue:
                  description: The Queue that it counts against.
                  type: string
                  maxLength: 253
                  default: default
                priorityClassName:
                  description: Gives all members one priority.
                  type: string
                networkTopology:
                  type: object
                  properties:
                    mode:
                      description: Whether the limit is required (hard) or only preferred (soft).
                      type: string
                      enum: [hard, soft]
                      default: hard
                    highestTierAllowed:
                      description: The pods go under one HyperNode of at most this tier.
                      type: integer
                      format: int32
                      minimum: 0
                      maximum: 2147483647
                    highestTierName:
                      description: The same limit, by the tierName of HyperNodes.
                      type: string
                subGroupPolicy:
                  description: Divides the selected pods into subgroups, each of which starts whole.
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      labelSelector:
                        type: object
                        properties:
                          matchLabels: {type: object, additionalProperties: {type: string}}
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              required: [key, operator]
                              properties:
                                key: {type: string}
                                operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                                values: {type: array, items: {type: string}}
                      matchLabelKeys:
                        description: Pods that agree in these labels form one subgroup.
                        type: array
                        items: {type: string}
                      subGroupSize: {type: integer, format: int32, minimum: 1, default: 1}
                      minSubGroups: {type: integer, format: int32, minimum: 0}
                      networkTopology:
                        type: object
                        properties:
                          mode:
                            description: Whether the limit is required (hard) or only preferred (soft).
                            type: string
                            enum: [hard, soft]
                            default: hard
                          highestTierAllowed:
                            description: The pods go under one HyperNode of at most this tier.
                            type: integer
                            format: int32
                            minimum: 0
                            maximum: 2147483647
                          highestTierName:
                            description: The same limit, by the tierName of HyperNodes.
                            type: string
            status:
              type: object
              properties:
                phase:
                  description: Pending, Inqueue, Running, Completed or Unknown.
                  type: string
                running: {type: integer, format: int32, minimum: 0}
                succeeded: {type: integer, format: int32, minimum: 0}
                failed: {type: integer, format: int32, minimum: 0}
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      transitionID: {type: string}
                      lastTransitionTime: {type: string, format: date-time, nullable: true}
---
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
