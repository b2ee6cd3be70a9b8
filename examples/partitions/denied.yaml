# Another team's toleration.
apiVersion: v1
kind: Pod
metadata:
  name: trespass
  namespace: shop
spec:
  tolerations:
    - {key: dedicated, value: blue, effect: NoSchedule}
  containers:
    - {name: trespass, image: nginx}
---
# A partition is guarded before it has any nodes.
apiVersion: v1
kind: Pod
metadata:
  name: early
  namespace: sandbox
spec:
  tolerations:
    - {key: dedicated, value: green, effect: NoSchedule}
  containers:
    - {name: early, image: nginx}
---
# With no value, it tolerates every partition.
apiVersion: v1
kind: Pod
metadata:
  name: everywhere
  namespace: shop
spec:
  tolerations:
    - {key: dedicated, operator: Exists}
  containers:
    - {name: everywhere, image: nginx}
---
# Another team's node, by name.
apiVersion: v1
kind: Pod
metadata:
  name: pinned
  namespace: shop
spec:
  nodeName: blue-1
  containers:
    - {name: pinned, image: nginx}
