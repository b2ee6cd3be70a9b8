apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers:
    - {name: main, image: busybox}
---
apiVersion: v1
kind: Pod
metadata: {name: train, namespace: shop}
spec:
  containers:
    - {name: main, image: busybox, resources: {limits: {nvidia.com/gpu: 1}}}
---
apiVersion: v1
kind: Pod
metadata: {name: thumbnails, namespace: shop}
spec:
  tolerations: [{key: capacity, value: spot, effect: NoSchedule}]
  containers:
    - {name: main, image: busybox}
---
apiVersion: v1
kind: Pod
metadata: {name: cheap-train, namespace: shop}
spec:
  tolerations: [{key: capacity, value: spot, effect: NoSchedule}]
  containers:
    - {name: main, image: busybox, resources: {limits: {nvidia.com/gpu: 1}}}
---
apiVersion: v1
kind: Pod
metadata: {name: site, namespace: blog}
spec:
  containers:
    - {name: main, image: busybox}
