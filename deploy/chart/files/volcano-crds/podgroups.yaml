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
