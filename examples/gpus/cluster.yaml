# The three pools share one taint, and a taint with no value stands for any value.
# reservedFor keeps each for the pods that ask for what it has.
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
# MIG slices have resource names of their own, one for each size.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: mig
spec:
  taints:
    - {key: nvidia.com/gpu, effect: NoSchedule}
  nodeSelector:
    matchLabels: {pool: mig}
  reservedFor:
    resources: ["nvidia.com/mig-*"]
---
# With dynamic resource allocation (DRA), the device class in a pod's claim counts.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: dra
spec:
  taints:
    - {key: nvidia.com/gpu, effect: NoSchedule}
  nodeSelector:
    matchLabels: {pool: dra}
  reservedFor:
    deviceClasses: [gpu.nvidia.com]
---
# A reserved pool is granted only to those of the namespace's pods that need it.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: ml
spec:
  match:
    namespaces: [ml]
  pools:
    - name: gpu
    - name: mig
    - name: dra
---
# The namespaces and nodes below stand for your own.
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
# resource.k8s.io/v1 needs Kubernetes 1.34 or later.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: one-gpu
  namespace: ml
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly: {deviceClassName: gpu.nvidia.com}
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
  name: mig-1
  labels: {pool: mig}
spec:
  taints:
    - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110", nvidia.com/mig-1g.10gb: "7"}
---
apiVersion: v1
kind: Node
metadata:
  name: dra-1
  labels: {pool: dra}
spec:
  taints:
    - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: general-1
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
