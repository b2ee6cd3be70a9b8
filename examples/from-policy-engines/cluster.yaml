# 1. A tenant's pods run on its nodes, and nobody else's do.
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
kind: PlacementPolicy
metadata:
  name: billing
spec:
  match:
    namespaces: [billing]
  pools:
    - {name: billing}
---
# 2. Every toleration names a key. With no match, a policy is for every pod outside the exempt namespaces.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: baseline
spec:
  tolerations:
    broad: Deny
---
# 3. Workloads stay off the control plane, since no policy lists this pool.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: control-plane
spec:
  taints:
    - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
  nodeSelector:
    matchLabels: {node-role.kubernetes.io/control-plane: ""}
---
# 4. Only ml may use GPUs, and only its pods that ask for one reach the GPU nodes.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: gpu
spec:
  taints:
    - {key: nvidia.com/gpu, effect: NoSchedule}
  nodeSelector:
    matchLabels: {pool: gpu}
  reservedFor:
    resources: [nvidia.com/gpu]
---
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: ml
spec:
  match:
    namespaces: [ml]
  pools:
    - {name: gpu}
---
# 5. Tenants use the tenants' priority classes, and get one if they name none.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: priorities
spec:
  match:
    namespaces: [billing, ml]
  priorityClass:
    default: tenant-standard
    allow: ["tenant-*"]
---
# The classes, namespaces and nodes below stand for your own.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: tenant-standard
value: 1000
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: tenant-batch
value: 100
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: platform-critical
value: 100000
---
apiVersion: v1
kind: Namespace
metadata:
  name: billing
---
apiVersion: v1
kind: Namespace
metadata:
  name: ml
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
  labels: {pool: billing, topology.kubernetes.io/zone: zone-a}
spec:
  taints:
    - {key: dedicated, value: billing, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: billing-2
  labels: {pool: billing, topology.kubernetes.io/zone: zone-b}
spec:
  taints:
    - {key: dedicated, value: billing, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: control-plane-1
  labels: {node-role.kubernetes.io/control-plane: ""}
spec:
  taints:
    - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {pool: gpu}
spec:
  taints:
    - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110", nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata:
  name: general-1
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
