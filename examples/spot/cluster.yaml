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
# With no taint, a pool attracts pods and keeps nobody out.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: on-demand
spec:
  nodeSelector:
    matchLabels: {capacity: on-demand}
---
# Spot first, and any untainted node as the fallback.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: batch
spec:
  match:
    namespaces: [batch]
  pools:
    - name: spot
  attraction: Preferred
---
# Spot first, and only the on-demand pool as the fallback.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: ci
spec:
  match:
    namespaces: [ci]
  pools:
    - {name: spot, weight: 100}
    - {name: on-demand}
---
# On-demand, unless a pod opts in to spot by tolerating its taint.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: shop
spec:
  match:
    namespaces: [shop]
  pools:
    - {name: on-demand}
    - {name: spot, optIn: true}
---
# The namespaces and nodes below stand for your own.
apiVersion: v1
kind: Namespace
metadata:
  name: batch
---
apiVersion: v1
kind: Namespace
metadata:
  name: ci
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: Namespace
metadata:
  name: payments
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
  name: on-demand-1
  labels: {capacity: on-demand}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: general-1
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
