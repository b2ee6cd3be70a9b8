apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata: {name: shop}
spec:
  taints: [{key: dedicated, value: shop, effect: NoSchedule}]
  nodeSelector: {matchLabels: {pool: shop}}
---
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata: {name: gpu}
spec:
  taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
  nodeSelector: {matchLabels: {pool: gpu}}
  reservedFor: {resources: [nvidia.com/gpu]}
---
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata: {name: spot}
spec:
  taints: [{key: capacity, value: spot, effect: NoSchedule}]
  nodeSelector: {matchLabels: {pool: spot}}
---
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata: {name: shop}
spec:
  match: {namespaces: [shop]}
  pools: [{name: shop}, {name: gpu}, {name: spot, optIn: true}]
---
# The namespaces and nodes below stand for your own.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Namespace
metadata: {name: blog}
---
apiVersion: v1
kind: Node
metadata: {name: shop-1, labels: {pool: shop}}
spec:
  taints: [{key: dedicated, value: shop, effect: NoSchedule}]
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-1, labels: {pool: gpu}}
spec:
  taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110", nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata: {name: spot-1, labels: {pool: spot}}
spec:
  taints: [{key: capacity, value: spot, effect: NoSchedule}]
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata: {name: general-1}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
