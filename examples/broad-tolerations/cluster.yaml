apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: database
spec:
  taints:
    - {key: dedicated, value: database, effect: NoSchedule}
  nodeSelector:
    matchLabels: {pool: database}
---
# With no match, a policy is for every pod outside the exempt namespaces.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: baseline
spec:
  tolerations:
    broad: Deny
---
# For charts that you cannot edit: drop the wildcard with a warning, and admit the pod.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: vendor
spec:
  precedence: 10
  match:
    namespaces: [vendor]
  tolerations:
    broad: Remove
---
# Stricter: only the listed tolerations, and no more than ten minutes under a NoExecute taint.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: untrusted
spec:
  match:
    namespaces: [untrusted]
  tolerations:
    allow:
      - {key: maintenance, operator: Exists}
    maxSeconds: 600
---
# The namespaces and nodes below stand for your own.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: Namespace
metadata:
  name: vendor
---
apiVersion: v1
kind: Namespace
metadata:
  name: untrusted
---
apiVersion: v1
kind: Node
metadata:
  name: database-1
  labels: {pool: database}
spec:
  taints:
    - {key: dedicated, value: database, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: general-1
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: general-2
spec:
  taints:
    - {key: maintenance, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
