# It says nothing about its platform.
apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  containers:
    - {name: web, image: busybox}
---
# It selects all the labels of the pool arm64, and Usher adds the toleration.
apiVersion: v1
kind: Pod
metadata:
  name: cache
  namespace: shop
spec:
  nodeSelector: {kubernetes.io/os: linux, kubernetes.io/arch: arm64}
  containers:
    - {name: cache, image: busybox}
---
# A toleration opts in too, in place of amd64.
apiVersion: v1
kind: Pod
metadata:
  name: proxy
  namespace: shop
spec:
  tolerations:
    - {key: kubernetes.io/arch, value: arm64, effect: NoSchedule}
  containers:
    - {name: proxy, image: busybox}
---
# spec.os is enough for Windows.
apiVersion: v1
kind: Pod
metadata:
  name: ledger
  namespace: shop
spec:
  os: {name: windows}
  containers:
    - {name: ledger, image: busybox}
---
# A DaemonSet adds each pool that it tolerates.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
  namespace: shop
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      tolerations:
        - {key: kubernetes.io/arch, value: arm64, effect: NoSchedule}
      containers:
        - {name: agent, image: busybox}
