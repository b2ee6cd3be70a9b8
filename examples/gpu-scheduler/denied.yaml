# Another scheduler would not count it against the quota.
apiVersion: v1
kind: Pod
metadata:
  name: elsewhere
  namespace: ml
spec:
  schedulerName: own-scheduler
  containers:
    - name: elsewhere
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 1}
---
# Naming a node skips every scheduler.
apiVersion: v1
kind: Pod
metadata:
  name: pinned
  namespace: ml
spec:
  nodeName: gpu-1
  containers:
    - name: pinned
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 1}
