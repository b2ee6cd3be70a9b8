# Proposed by `usher discover`. Preview it with `usher audit --with`, apply it, and change each mode
# to Enforce once the warnings have stopped.
#
# The cluster has pools or policies already. Applying this replaces those of the same names, mode
# included.
#
# No label sets apart the nodes tainted pool=shop:NoSchedule, so they get no pool: shop. Label them,
# and run discover again.
#
# Namespace "typo" has an annotation that cannot be converted:
# scheduler.alpha.kubernetes.io/node-selector: "east" is no label; write key=value pairs with commas
# between them.
#
# In Enforce mode, Pod open/squatter: [pool-not-granted] Would be refused: spec.tolerations[0]
# tolerates nvidia.com/gpu=present:NoSchedule, which opens pool "gpu"; namespace "open" is granted:
# none. Remove the toleration, or list the pool in a PlacementPolicy for this namespace.
#
# In Enforce mode, Pod shop/stray: [cannot-return] Could not return to node "plain": affinity term 0
# needs pool=shop. It will move when it is made again.
---
# Nodes: gpu.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: gpu
spec:
  mode: Warn
  taints:
  - key: nvidia.com/gpu
    value: present
    effect: NoSchedule
  nodeSelector:
    matchLabels:
      pool: gpu
  reservedFor:
    resources:
    - nvidia.com/gpu
---
# Nodes: spot.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: spot
spec:
  mode: Warn
  taints:
  - key: spot
    effect: NoSchedule
  nodeSelector:
    matchLabels:
      pool: spot
---
# The node-selector annotation of namespace legacy.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: legacy-nodes
spec:
  mode: Warn
  taints: []
  nodeSelector:
    matchLabels:
      zone: east
---
# Namespace legacy, from its annotations, which can go once this is enforced.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: legacy
spec:
  mode: Warn
  match:
    namespaces:
    - legacy
  pools:
  - name: legacy-nodes
  tolerations:
    inject:
    - key: old
      operator: Exists
