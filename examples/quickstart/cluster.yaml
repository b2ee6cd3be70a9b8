# A pool names the taints and labels that its nodes already have.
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
# A policy sends a namespace's pods to the pool.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: team-a
spec:
  match:
    namespaces: [team-a]
  pools:
    - name: team-a
---
# The namespaces and nodes below stand for your own.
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
  name: general-1
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
