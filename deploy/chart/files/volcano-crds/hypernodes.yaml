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
