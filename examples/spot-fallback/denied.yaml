# Only the pods with the label are granted spot.
apiVersion: v1
kind: Pod
metadata:
  name: unlabelled
  namespace: billing
spec:
  tolerations:
    - {key: capacity, value: spot, effect: NoSchedule}
  containers:
    - {name: unlabelled, image: nginx}
---
# The fallback is the team's pool, and no other node.
apiVersion: v1
kind: Pod
metadata:
  name: pinned
  namespace: billing
  labels: {prefer-spot: "true"}
spec:
  nodeName: general-1
  containers:
    - {name: pinned, image: nginx}
---
# The label grants nothing in another namespace.
apiVersion: v1
kind: Pod
metadata:
  name: outsider
  namespace: shop
  labels: {prefer-spot: "true"}
spec:
  tolerations:
    - {key: capacity, value: spot, effect: NoSchedule}
  containers:
    - {name: outsider, image: nginx}
