# GPU pods get the runtime that shows them their GPU, and the scheduler that keeps the quota.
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
  requires:
    runtimeClassName: nvidia
    schedulerName: kai-scheduler
---
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: ml
spec:
  match:
    namespaces: [ml]
  pools:
    - name: gpu
---
# The class, the namespace and the nodes below stand for your own.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: nvidia
handler: nvidia
---
apiVersion: v1
kind: Namespace
metadata:
  name: ml
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {pool: gpu}
spec:
  taints:
    - {key: nvidia.com/gpu, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110", nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata:
  name: general-1
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
