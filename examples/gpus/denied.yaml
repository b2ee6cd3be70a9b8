# It tolerates the GPU taint and asks for no GPU.
apiVersion: v1
kind: Pod
metadata:
  name: squatter
  namespace: ml
spec:
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  containers:
    - {name: squatter, image: nginx}
---
# No policy grants this namespace a GPU pool.
apiVersion: v1
kind: Pod
metadata:
  name: render
  namespace: shop
spec:
  containers:
    - name: render
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 1}
