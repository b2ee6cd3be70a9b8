# The taint and label that kubeadm sets. Once they are a pool, tolerating the taint takes a grant.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: control-plane
spec:
  taints:
    - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
---
# One namespace may opt in. kube-system is exempt, and needs no policy.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: cluster-ops
spec:
  match:
    namespaces: [cluster-ops]
  pools:
    - {name: control-plane, optIn: true}
---
# The namespaces and nodes below stand for your own.
apiVersion: v1
kind: Namespace
metadata:
  name: cluster-ops
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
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
  name: worker-1
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
