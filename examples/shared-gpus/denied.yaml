# A GPU does not open another team's nodes.
apiVersion: v1
kind: Pod
metadata:
  name: borrow
  namespace: vision
spec:
  tolerations:
    - {key: dedicated, value: speech, effect: NoSchedule}
  containers:
    - name: borrow
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 1}
---
# It tolerates the GPU taint and asks for no GPU.
apiVersion: v1
kind: Pod
metadata:
  name: idle
  namespace: vision
spec:
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  containers:
    - {name: idle, image: busybox}
