apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placementpools.kube-usher.io
spec:
  group: kube-usher.io
  names:
    categories:
    - usher
    kind: PlacementPool
    plural: placementpools
    singular: placementpool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.driftedNodes
      name: Drifted
      type: integer
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A PlacementPool is a set of nodes, known by their labels and taints. A PlacementPolicy sends pods to it, and Usher keeps all other pods out.
        properties:
          spec:
            description: Which nodes are in the pool, and whom it is for.
            properties:
              mode:
                default: Enforce
                description: How other pods are kept out. Enforce denies them, Warn admits them with a warning, and Audit only records them.
                enum:
                - Enforce
                - Warn
                - Audit
                type: string
              nodeSelector:
                description: Selects the pool's nodes by label, and becomes the node affinity of its pods. Use labels that a node has from birth, so that an autoscaler can grow the pool from zero.
                properties:
                  matchExpressions:
                    description: Requirements that must all hold.
                    items:
                      properties:
                        key:
                          description: The label's key.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          type: string
                          x-kubernetes-validations:
                          - message: the prefix is too long; keep it to 253 characters
                            rule: self.indexOf('/') <= 253
                        operator:
                          description: How the label relates to the values.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: The values, for In and NotIn.
                          items:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 256
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values; Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 32
                    type: array
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      type: string
                    description: Labels that must be present with exactly these values.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: a key is misspelt; use up to 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit, after an optional DNS prefix such as example.com/
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && key.indexOf('/') <= 253)
                type: object
              partition:
                description: Divides the pool by the values of a node label. Each partition is guarded and granted as a pool of its own.
                properties:
                  nodeLabel:
                    description: The node label whose value names a node's partition.
                    maxLength: 317
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: the prefix is too long; keep it to 253 characters
                      rule: self.indexOf('/') <= 253
                  taint:
                    description: The key of the taint whose value follows that label. Without it all partitions share the pool's taints, and node affinity alone keeps them apart.
                    maxLength: 317
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: the prefix is too long; keep it to 253 characters
                      rule: self.indexOf('/') <= 253
                required:
                - nodeLabel
                type: object
              requires:
                description: What a pod must carry to run in the pool. Usher gives it to the pool's pods that name no other, and keeps the rest out.
                properties:
                  runtimeClassName:
                    description: The RuntimeClass of the pool's pods, such as gvisor or nvidia.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  schedulerName:
                    description: Their scheduler. It is not asked of DaemonSets or helpers, and no other pod may name its node.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .schedulerName
                  message: default-scheduler counts as none; name another, or remove the field
                  rule: "!has(self.schedulerName) || self.schedulerName != 'default-scheduler'"
              reservedFor:
                description: Keeps the pool for pods that ask for one of these resources or device classes, such as GPUs. Needs a blocking taint.
                properties:
                  deviceClasses:
                    description: Device class names, such as gpu.nvidia.com; * matches any characters. A pod's resource claims and claim templates count.
                    items:
                      maxLength: 253
                      pattern: ^[-a-z0-9.*]+$
                      type: string
                    maxItems: 64
                    type: array
                  resources:
                    description: Resource names, such as nvidia.com/gpu or nvidia.com/mig-*. A request or limit above zero in any container counts.
                    items:
                      maxLength: 317
                      pattern: ^[-A-Za-z0-9_./*]+$
                      type: string
                    maxItems: 64
                    type: array
                type: object
                x-kubernetes-validations:
                - message: list at least one resource or device class, or remove reservedFor
                  rule: has(self.resources) && size(self.resources) > 0 || has(self.deviceClasses) && size(self.deviceClasses) > 0
              taints:
                description: The taints that every node of the pool carries, spelled as on a Node. Usher does not set them. With none that blocks, the pool attracts pods but keeps nobody out.
                items:
                  properties:
                    effect:
                      description: The taint's effect. NoSchedule and NoExecute keep other pods out of the pool.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: The taint's key.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                      x-kubernetes-validations:
                      - message: the prefix is too long; keep it to 253 characters
                        rule: self.indexOf('/') <= 253
                    value:
                      description: The taint's value. Leave it out to mean any value.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - key
                - effect
                x-kubernetes-list-type: map
            required:
            - nodeSelector
            type: object
            x-kubernetes-validations:
            - fieldPath: .nodeSelector
              message: give at least one label or expression; an empty selector would take in every node
              rule: has(self.nodeSelector.matchLabels) && size(self.nodeSelector.matchLabels) > 0 || has(self.nodeSelector.matchExpressions) && size(self.nodeSelector.matchExpressions) > 0
            - fieldPath: .reservedFor
              message: reservedFor needs a NoSchedule or NoExecute taint to keep other pods out
              rule: "!has(self.reservedFor) || has(self.taints) && self.taints.exists(t, t.effect != 'PreferNoSchedule')"
            - fieldPath: .partition.taint
              message: "name the key of one of the pool's taints, and give that taint no value: each partition has its own"
              rule: "!has(self.partition) || !has(self.partition.taint) || has(self.taints) && self.taints.exists(t, t.key == self.partition.taint) && self.taints.all(t, t.key != self.partition.taint || !has(t.value) || size(t.value) == 0)"
          status:
            description: What Usher sees of the pool.
            properties:
              conditions:
                description: Ready, Drifted and Overlapping.
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              driftedNodes:
                description: How many nodes have only the labels or only the taints.
                format: int32
                type: integer
              nodes:
                description: How many nodes match the selector and carry the taints.
                format: int32
                type: integer
            type: object
        required:
        - spec
        title: PlacementPool
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placementpolicies.kube-usher.io
spec:
  group: kube-usher.io
  names:
    categories:
    - usher
    kind: PlacementPolicy
    plural: placementpolicies
    singular: placementpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.matchedNamespaces
      name: Namespaces
      type: integer
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .spec.precedence
      name: Precedence
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.expiresAt
      name: Expires
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A PlacementPolicy grants PlacementPools to the pods that it matches. Usher gives those pods the pools' tolerations and node affinity.
        properties:
          spec:
            description: Which pods the policy is for, where they go, and what they may tolerate.
            properties:
              attraction:
                default: Required
                description: How pods are drawn to this policy's pools. Required confines them there, Preferred lets them fall back to other nodes, and None adds only the tolerations.
                enum:
                - Required
                - Preferred
                - None
                type: string
              contact:
                description: Whom a tenant should ask, such as a chat channel or an address. It appears in the denials of this policy's pods.
                maxLength: 256
                pattern: ^[^\r\n]+$
                type: string
              exempt:
                default: false
                description: Leaves the matching pods alone, whatever other policies say. Needs a namespace criterion and the mode Enforce, and takes no other setting.
                type: boolean
              expiresAt:
                description: From this time on the policy counts as deleted, as in 2030-01-31T18:00:00Z.
                format: date-time
                maxLength: 40
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              match:
                description: The pods that the policy is for. All that is given must hold; with nothing given, it matches every pod.
                properties:
                  daemonSets:
                    default: Include
                    description: Whether DaemonSets and their pods are included, are the only ones matched, or are left out.
                    enum:
                    - Include
                    - Only
                    - Exclude
                    type: string
                  namespaceSelector:
                    description: Selects namespaces by label. A tenant cannot relabel its namespace into a pool, or out of an enforced policy.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label's key.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                              type: string
                              x-kubernetes-validations:
                              - message: the prefix is too long; keep it to 253 characters
                                rule: self.indexOf('/') <= 253
                            operator:
                              description: How the label relates to the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: The values, for In and NotIn.
                              items:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 256
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                        maxItems: 32
                        type: array
                      matchLabels:
                        additionalProperties:
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          type: string
                        description: Labels that must be present with exactly these values.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: a key is misspelt; use up to 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit, after an optional DNS prefix such as example.com/
                          rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && key.indexOf('/') <= 253)
                    type: object
                  namespaces:
                    description: Namespace names, in which * matches any characters.
                    items:
                      maxLength: 63
                      pattern: ^[-a-z0-9*]+$
                      type: string
                    maxItems: 1024
                    minItems: 1
                    type: array
                  podSelector:
                    description: Selects pods by label. Whoever can create a pod chooses its labels, so this is no trust boundary.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label's key.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                              type: string
                              x-kubernetes-validations:
                              - message: the prefix is too long; keep it to 253 characters
                                rule: self.indexOf('/') <= 253
                            operator:
                              description: How the label relates to the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: The values, for In and NotIn.
                              items:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 256
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                        maxItems: 32
                        type: array
                      matchLabels:
                        additionalProperties:
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          type: string
                        description: Labels that must be present with exactly these values.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: a key is misspelt; use up to 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit, after an optional DNS prefix such as example.com/
                          rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && key.indexOf('/') <= 253)
                    type: object
                type: object
              mode:
                default: Enforce
                description: "Enforce mutates and denies pods. Warn and Audit grant the pools but mutate and deny nothing: both record what Enforce would do, and Warn also tells the caller."
                enum:
                - Enforce
                - Warn
                - Audit
                type: string
              pools:
                description: The pools that these pods are granted. They add up over all matching policies.
                items:
                  properties:
                    allPartitions:
                      description: Grants every partition of a partitioned pool, as node agents need.
                      type: boolean
                    name:
                      description: The name of a PlacementPool.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    optIn:
                      default: false
                      description: Sends a pod to this pool only if it tolerates the pool's taints itself, selects the pool's labels or names one of its nodes.
                      type: boolean
                    partitionFrom:
                      description: Grants one partition of a partitioned pool.
                      properties:
                        namespaceLabel:
                          description: The namespace label whose value names the partition. A namespace without the label gets none.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          type: string
                          x-kubernetes-validations:
                          - message: the prefix is too long; keep it to 253 characters
                            rule: self.indexOf('/') <= 253
                      required:
                      - namespaceLabel
                      type: object
                    weight:
                      description: The scheduler's preference for this pool among the chosen ones, from 1 to 100.
                      format: int32
                      maximum: 100.0
                      minimum: 1.0
                      type: integer
                    withoutRequest:
                      description: Grants a reserved pool also to the pods that do not ask for what it is reserved for, if they opt in to it.
                      type: boolean
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: give partitionFrom for one partition or allPartitions for all, and not both
                    rule: "!has(self.partitionFrom) || !has(self.allPartitions) || !self.allPartitions"
                maxItems: 1024
                type: array
              precedence:
                default: 0
                description: Where several policies match a pod, the higher precedence goes first, then the name.
                format: int32
                maximum: 2147483647.0
                minimum: -2147483648.0
                type: integer
              priorityClass:
                description: Rules for the pods' priority class.
                properties:
                  allow:
                    description: If given, the only classes allowed besides the default and the global default; * matches any characters.
                    items:
                      maxLength: 253
                      pattern: ^[-a-z0-9.*]+$
                      type: string
                    maxItems: 128
                    type: array
                  default:
                    description: The class for a pod that names none, or names the cluster's global default.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                type: object
              tolerations:
                description: Rules for the pods' own tolerations, and tolerations to add.
                properties:
                  allow:
                    description: If given, one of these must cover each of a pod's tolerations. Those for granted pools, injected ones and Kubernetes' own always pass, so an empty list allows only them.
                    items:
                      properties:
                        effect:
                          description: The taint effect. Leave it out to mean every effect.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                        key:
                          description: The taint key. Leave it out, with Exists, to mean every key.
                          maxLength: 317
                          pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          type: string
                          x-kubernetes-validations:
                          - message: the prefix is too long; keep it to 253 characters
                            rule: self.indexOf('/') <= 253
                        operator:
                          description: Equal if left out. Gt and Lt need Kubernetes 1.35 and its feature gate.
                          enum:
                          - Equal
                          - Exists
                          - Gt
                          - Lt
                          type: string
                        tolerationSeconds:
                          description: How long a pod stays under a NoExecute taint. Leave it out to mean for ever.
                          format: int64
                          type: integer
                        value:
                          description: The taint value, for every operator but Exists.
                          maxLength: 63
                          pattern: ^(-?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: a toleration with no key needs the operator Exists
                        rule: has(self.key) && size(self.key) > 0 || has(self.operator) && self.operator == 'Exists'
                      - message: Exists takes no value; remove it, or use Equal
                        rule: "!has(self.operator) || self.operator != 'Exists' || !has(self.value) || size(self.value) == 0"
                      - message: Gt and Lt, and only they, take a whole number of up to 18 digits that may be negative
                        rule: "has(self.operator) && self.operator in ['Gt', 'Lt'] ? has(self.value) && self.value.matches('^(0|-?[1-9][0-9]{0,17})$') : !has(self.value) || !self.value.startsWith('-')"
                      - message: tolerationSeconds needs the effect NoExecute
                        rule: "!has(self.tolerationSeconds) || has(self.effect) && self.effect == 'NoExecute'"
                    maxItems: 128
                    type: array
                  broad:
                    description: What happens to a toleration with no key. Deny denies the pod, and applies if no matching policy sets this. Remove drops it, and any Exists toleration that opens a pool that is not granted. Allow lets it pass, unless it opens such a pool.
                    enum:
                    - Deny
                    - Remove
                    - Allow
                    type: string
                  inject:
                    description: Tolerations to add as written. They attract nothing and grant no pool, and add up over all matching policies.
                    items:
                      properties:
                        effect:
                          description: The taint effect. Leave it out to mean every effect.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                        key:
                          description: The taint key. Leave it out, with Exists, to mean every key.
                          maxLength: 317
                          pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          type: string
                          x-kubernetes-validations:
                          - message: the prefix is too long; keep it to 253 characters
                            rule: self.indexOf('/') <= 253
                        operator:
                          description: Equal if left out. Gt and Lt need Kubernetes 1.35 and its feature gate.
                          enum:
                          - Equal
                          - Exists
                          - Gt
                          - Lt
                          type: string
                        tolerationSeconds:
                          description: How long a pod stays under a NoExecute taint. Leave it out to mean for ever.
                          format: int64
                          type: integer
                        value:
                          description: The taint value, for every operator but Exists.
                          maxLength: 63
                          pattern: ^(-?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: a toleration with no key needs the operator Exists
                        rule: has(self.key) && size(self.key) > 0 || has(self.operator) && self.operator == 'Exists'
                      - message: Exists takes no value; remove it, or use Equal
                        rule: "!has(self.operator) || self.operator != 'Exists' || !has(self.value) || size(self.value) == 0"
                      - message: Gt and Lt, and only they, take a whole number of up to 18 digits that may be negative
                        rule: "has(self.operator) && self.operator in ['Gt', 'Lt'] ? has(self.value) && self.value.matches('^(0|-?[1-9][0-9]{0,17})$') : !has(self.value) || !self.value.startsWith('-')"
                      - message: tolerationSeconds needs the effect NoExecute
                        rule: "!has(self.tolerationSeconds) || has(self.effect) && self.effect == 'NoExecute'"
                    maxItems: 128
                    type: array
                  maxSeconds:
                    description: The longest stay under a NoExecute taint; longer tolerations are shortened. Spares DaemonSets, injected tolerations and those for granted pools.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              whenUnavailable:
                description: What happens to a pod that lacks its placement while Usher is down. Deny, which applies if no matching policy sets this, denies it. AdmitUnplaced lets it start outside its pools, though in no other guarded pool.
                enum:
                - Deny
                - AdmitUnplaced
                type: string
            type: object
            x-kubernetes-validations:
            - fieldPath: .exempt
              message: an exempt policy needs match.namespaces or a non-empty match.namespaceSelector, since anyone who can create a pod can choose its labels
              rule: "!self.exempt || has(self.match) && (has(self.match.namespaces) || has(self.match.namespaceSelector) && (has(self.match.namespaceSelector.matchLabels) && size(self.match.namespaceSelector.matchLabels) > 0 || has(self.match.namespaceSelector.matchExpressions) && size(self.match.namespaceSelector.matchExpressions) > 0))"
            - fieldPath: .mode
              message: an exempt policy needs the mode Enforce
              rule: "!self.exempt || self.mode == 'Enforce'"
            - fieldPath: .exempt
              message: an exempt policy leaves pods alone; remove pools, attraction, tolerations and priorityClass
              rule: "!self.exempt || (!has(self.pools) || size(self.pools) == 0) && self.attraction == 'Required' && !has(self.tolerations) && !has(self.priorityClass)"
          status:
            description: What Usher sees of the policy.
            properties:
              conditions:
                description: Ready is False for an invalid or expired policy, a missing pool, or a pool that nobody can opt in to.
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              matchedNamespaces:
                description: How many namespaces the policy matches, not counting the exempt ones.
                format: int32
                type: integer
            type: object
        required:
        - spec
        title: PlacementPolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespaceplacements.kube-usher.io
spec:
  group: kube-usher.io
  names:
    kind: NamespacePlacement
    plural: namespaceplacements
    singular: namespaceplacement
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.summary.pools
      name: Pools
      type: string
    - jsonPath: .spec.summary.optIn
      name: Opt-in
      type: string
    - jsonPath: .spec.summary.limits
      name: Limits
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A NamespacePlacement shows the pools and limits of its namespace. Only Usher writes it, and the API server admits pods by it while Usher is down.
        properties:
          spec:
            description: What Usher does with this namespace's pods.
            properties:
              namespace:
                description: The namespace as Usher last saw it.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: The same for the annotations that Usher honours, if it honours any.
                    type: object
                  keys:
                    description: If given, only the labels with these keys count.
                    items:
                      type: string
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    description: While Usher is down, a namespace with other labels starts no pod.
                    type: object
                required:
                - labels
                type: object
              policies:
                description: "The policies that match this namespace: the first 32 by precedence."
                items:
                  properties:
                    attraction:
                      description: Required confines pods to their pools, Preferred lets them fall back, and None adds only tolerations.
                      type: string
                    contact:
                      description: Whom to ask about it.
                      type: string
                    exempt:
                      description: Usher leaves these pods alone.
                      type: boolean
                    expiresAt:
                      description: When it stops counting.
                      type: string
                    limits:
                      description: What it allows of tolerations and priority classes.
                      items:
                        type: string
                      type: array
                    mode:
                      description: Under Warn and Audit, the policy grants its pools and does nothing more.
                      type: string
                    name:
                      description: The PlacementPolicy's name.
                      type: string
                    pods:
                      description: The pods that it is for.
                      type: string
                    pools:
                      description: The first 32 of the pools that it grants.
                      items:
                        properties:
                          name:
                            description: The PlacementPool's name.
                            type: string
                          nodes:
                            description: The labels of its nodes.
                            type: string
                          optInWith:
                            description: Only a pod with these tolerations goes there, or one that selects its nodes.
                            items:
                              properties:
                                effect:
                                  type: string
                                key:
                                  type: string
                                operator:
                                  type: string
                                tolerationSeconds:
                                  format: int64
                                  type: integer
                                value:
                                  type: string
                              required:
                              - effect
                              - key
                              - operator
                              - value
                              type: object
                            type: array
                          requires:
                            description: The runtime class and the scheduler that its pods get, and may not change.
                            type: string
                          reservedFor:
                            description: Only a pod that asks for one of these goes there.
                            items:
                              type: string
                            type: array
                          withoutRequest:
                            description: A pod that asks for none of those goes there too, if it opts in.
                            type: boolean
                        required:
                        - name
                        - nodes
                        type: object
                      type: array
                    whenUnavailable:
                      description: Whether these pods may start with no placement while Usher is down.
                      type: string
                  required:
                  - mode
                  - name
                  - pods
                  type: object
                type: array
              standby:
                description: What the API server admits while Usher is down. Its form is internal, and may change in any release.
                properties:
                  cases:
                    description: A pod starts if one of these proves it right.
                    items:
                      properties:
                        isLeftAlone:
                          description: Whether Usher changes no pod of this kind, whatever else it has. Usher may still deny it.
                          type: boolean
                        isWaiver:
                          description: "Whether this case waives the placement, for whenUnavailable: AdmitUnplaced."
                          type: boolean
                        limits:
                          description: The limits on all its tolerations.
                          properties:
                            allow:
                              description: An entry of each list must cover a toleration.
                              items:
                                items:
                                  properties:
                                    effect:
                                      type: string
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    tolerationSeconds:
                                      format: int64
                                      type: integer
                                    value:
                                      type: string
                                  required:
                                  - effect
                                  - key
                                  - operator
                                  - value
                                  type: object
                                type: array
                              type: array
                            keyless:
                              description: Whether a toleration may have no key.
                              type: boolean
                            maxSeconds:
                              description: The longest stay under a NoExecute taint.
                              format: int64
                              type: integer
                            spared:
                              description: The limits do not apply to these, with the same or fewer seconds.
                              items:
                                properties:
                                  effect:
                                    type: string
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  tolerationSeconds:
                                    format: int64
                                    type: integer
                                  value:
                                    type: string
                                required:
                                - effect
                                - key
                                - operator
                                - value
                                type: object
                              type: array
                          required:
                          - allow
                          - keyless
                          - spared
                          type: object
                        mayNameNode:
                          description: Whether it may have spec.nodeName.
                          type: boolean
                        maySelect:
                          description: Whether a pod that names this placement's pools may also select an opt-in pool.
                          type: boolean
                        optIn:
                          description: The tolerations that it must have itself.
                          items:
                            properties:
                              effect:
                                type: string
                              key:
                                type: string
                              operator:
                                type: string
                              tolerationSeconds:
                                format: int64
                                type: integer
                              value:
                                type: string
                            required:
                            - effect
                            - key
                            - operator
                            - value
                            type: object
                          type: array
                        placement:
                          description: What it must have been given.
                          properties:
                            mergedTerms:
                              description: The same nodes in fewer terms, if some differ only in the values of one label.
                              items:
                                items:
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      items:
                                        type: string
                                      type: array
                                  required:
                                  - key
                                  - operator
                                  - values
                                  type: object
                                type: array
                              type: array
                            nodeSelector:
                              additionalProperties:
                                type: string
                              description: The labels that Usher adds to the node selector.
                              type: object
                            pools:
                              description: The chosen pools, with commas between them.
                              type: string
                            preferred:
                              description: The preferred node affinity.
                              items:
                                properties:
                                  term:
                                    items:
                                      properties:
                                        key:
                                          type: string
                                        operator:
                                          type: string
                                        values:
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      - values
                                      type: object
                                    type: array
                                  weight:
                                    format: int32
                                    type: integer
                                required:
                                - term
                                - weight
                                type: object
                              type: array
                            priorityClass:
                              description: The class for a pod that names none.
                              type: string
                            record:
                              additionalProperties:
                                type: string
                              description: "The values of these keys in the annotation kube-usher.io/added, as JSON: requirements, preferred, and copies for each entry of terms."
                              type: object
                            runtimeClass:
                              description: The runtime class that the pod must have. Only Usher sets it.
                              type: string
                            scheduler:
                              description: The same for its scheduler.
                              type: string
                            terms:
                              description: The required node affinity. With no terms, any node will do.
                              items:
                                items:
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      items:
                                        type: string
                                      type: array
                                  required:
                                  - key
                                  - operator
                                  - values
                                  type: object
                                type: array
                              type: array
                            tolerations:
                              description: The tolerations that Usher adds or shortens.
                              items:
                                properties:
                                  record:
                                    description: The toleration as the annotation kube-usher.io/added lists it.
                                    type: string
                                  rule:
                                    description: "Covered: one of the pod's must cover it. First: it must be the first to match its taints. Shortened: it replaces a longer one. Optional: it is added, but the pod may lack it. Waived: it is not added."
                                    enum:
                                    - Covered
                                    - First
                                    - Shortened
                                    - Optional
                                    - Waived
                                    type: string
                                  toleration:
                                    properties:
                                      effect:
                                        type: string
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      tolerationSeconds:
                                        format: int64
                                        type: integer
                                      value:
                                        type: string
                                    required:
                                    - effect
                                    - key
                                    - operator
                                    - value
                                    type: object
                                required:
                                - record
                                - rule
                                - toleration
                                type: object
                              type: array
                          required:
                          - nodeSelector
                          - pools
                          - preferred
                          - record
                          - terms
                          - tolerations
                          type: object
                        priorityClasses:
                          description: If given, the patterns of the priority classes that it may name.
                          items:
                            type: string
                          type: array
                        resources:
                          description: For each deciding resource of the pod, the reserved patterns that it matches, then @ and its name if that is a guarded key.
                          items:
                            type: string
                          type: array
                        selectors:
                          description: Exactly the selectors that the pod matches.
                          items:
                            format: uint32
                            minimum: 0.0
                            type: integer
                          type: array
                        senders:
                          description: "The senders that it is for: DaemonSet for that controller, and Other."
                          items:
                            type: string
                          type: array
                        tolerable:
                          description: One of these must cover each of the pod's tolerations that matches a guarded taint.
                          items:
                            properties:
                              effect:
                                type: string
                              key:
                                type: string
                              operator:
                                type: string
                              tolerationSeconds:
                                format: int64
                                type: integer
                              value:
                                type: string
                            required:
                            - effect
                            - key
                            - operator
                            - value
                            type: object
                          type: array
                      required:
                      - limits
                      - mayNameNode
                      - maySelect
                      - optIn
                      - placement
                      - resources
                      - selectors
                      - senders
                      - tolerable
                      type: object
                    type: array
                  claimsMatter:
                    description: Whether a resource claim may decide a pod's pool.
                    type: boolean
                  daemonSetControllers:
                    description: Further DaemonSet controllers, as user=group/kind.
                    items:
                      type: string
                    type: array
                  exempt:
                    description: The pods that Usher leaves alone.
                    items:
                      properties:
                        selectors:
                          description: The selectors that the pod must match, among any others.
                          items:
                            format: uint32
                            minimum: 0.0
                            type: integer
                          type: array
                        senders:
                          description: "The senders that it is for: DaemonSet for that controller, and Other."
                          items:
                            type: string
                          type: array
                      required:
                      - selectors
                      - senders
                      type: object
                    type: array
                  globalDefaultPriority:
                    description: The cluster's global default priority class, or nothing.
                    type: string
                  guarded:
                    description: Taints as key:effect. A toleration that matches none of them opens no pool and chooses none.
                    items:
                      type: string
                    type: array
                  isIncomplete:
                    description: Whether a limit on the object's size has left cases out.
                    type: boolean
                  osMatters:
                    description: Whether spec.os may decide a pod's pool.
                    type: boolean
                  reserved:
                    description: The patterns of the resources that decide a pod's pool.
                    items:
                      type: string
                    type: array
                  selectable:
                    description: The selectors of the pools that a pod can opt in to by selecting them or naming a node.
                    items:
                      items:
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                          values:
                            items:
                              type: string
                            type: array
                        required:
                        - key
                        - operator
                        - values
                        type: object
                      type: array
                    type: array
                  selectors:
                    description: The pod selectors of the namespace's policies. Exemptions and cases name them by position.
                    items:
                      items:
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                          values:
                            items:
                              type: string
                            type: array
                        required:
                        - key
                        - operator
                        - values
                        type: object
                      type: array
                    type: array
                required:
                - cases
                - claimsMatter
                - daemonSetControllers
                - exempt
                - globalDefaultPriority
                - guarded
                - osMatters
                - reserved
                - selectable
                - selectors
                type: object
              summary:
                description: The policies in a few words.
                properties:
                  limits:
                    description: The limits on tolerations and priority classes.
                    type: string
                  optIn:
                    description: The other pools, each with the tolerations that opt in to it.
                    type: string
                  pools:
                    description: The pools that pods go to without opting in.
                    type: string
                required:
                - limits
                - optIn
                - pools
                type: object
            required:
            - namespace
            - policies
            - standby
            - summary
            type: object
        required:
        - spec
        title: NamespacePlacement
        type: object
    served: true
    storage: true
