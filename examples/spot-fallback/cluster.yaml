apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: billing
spec:
  taints:
    - {key: dedicated, value: billing, effect: NoSchedule}
  nodeSelector:
    matchLabels: {pool: billing}
---
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: spot
spec:
  taints:
    - {key: capacity, value: spot, effect: NoSchedule}
  nodeSelector:
    matchLabels: {capacity: spot}
---
# The team's pods run on the team's nodes.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: billing
spec:
  match:
    namespaces: [billing]
  pools:
    - {name: billing}
---
# Those with the label get both pools, and the weight puts spot first. The default attraction, Required, keeps
# them off every other node. With optIn, a pod that tolerates spot would go there instead, with no fallback.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: billing-prefer-spot
spec:
  precedence: 10
  match:
    namespaces: [billing]
    podSelector:
      matchLabels: {prefer-spot: "true"}
  pools:
    - {name: spot, weight: 100}
    - {name: billing}
---
# The namespaces and nodes below stand for your own.
apiVersion: v1
kind: Namespace
metadata:
  name: billing
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: Node
metadata:
  name: billing-1
  labels: {pool: billing}
spec:
  taints:
    - {key: dedicated, value: billing, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: spot-1
  labels: {capacity: spot}
spec:
  taints:
    - {key: capacity, value: spot, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: general-1
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
