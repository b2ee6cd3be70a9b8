# It selects only one of the pool's two labels, so it has not opted in.
apiVersion: v1
kind: Pod
metadata:
  name: half
  namespace: shop
spec:
  nodeSelector: {kubernetes.io/arch: arm64}
  containers:
    - {name: half, image: busybox}
---
# No policy grants this namespace the Windows pool.
apiVersion: v1
kind: Pod
metadata:
  name: desktop
  namespace: sandbox
spec:
  os: {name: windows}
  tolerations:
    - {key: os, value: windows, effect: NoSchedule}
  containers:
    - {name: desktop, image: busybox}
