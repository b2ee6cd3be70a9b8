apiVersion: v1
kind: Pod
metadata: {name: intruder, namespace: blog}
spec:
  tolerations: [{key: capacity, value: spot, effect: NoSchedule}]
  containers:
    - {name: main, image: busybox}
---
apiVersion: v1
kind: Pod
metadata: {name: miner, namespace: blog}
spec:
  containers:
    - {name: main, image: busybox, resources: {limits: {nvidia.com/gpu: 1}}}
---
apiVersion: v1
kind: Pod
metadata: {name: anywhere, namespace: shop}
spec:
  tolerations: [{operator: Exists}]
  containers:
    - {name: main, image: busybox}
