apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: team-a
spec:
  taints:
    - {key: dedicated, value: team-a, effect: NoSchedule}
  nodeSelector:
    matchLabels: {pool: team-a}
---
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: team-b
spec:
  taints:
    - {key: dedicated, value: team-b, effect: NoSchedule}
  nodeSelector:
    matchLabels: {pool: team-b}
---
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
# Agents for every node: exempt this namespace's DaemonSets, and nothing else in it.
# Whoever can create a DaemonSet there can run on any node.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: node-agents
spec:
  match:
    namespaces: [monitoring]
    daemonSets: Only
  exempt: true
---
# A team's own DaemonSets follow the team's policy.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: team-a
spec:
  match:
    namespaces: [team-a]
  pools:
    - name: team-a
    - name: gpu
---
# The namespaces and nodes below stand for your own.
apiVersion: v1
kind: Namespace
metadata:
  name: monitoring
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-a
---
apiVersion: v1
kind: Node
metadata:
  name: team-a-1
  labels: {pool: team-a}
spec:
  taints:
    - {key: dedicated, value: team-a, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: team-b-1
  labels: {pool: team-b}
spec:
  taints:
    - {key: dedicated, value: team-b, effect: NoSchedule}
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
