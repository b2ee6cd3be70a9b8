# It gets the class and the scheduler.
apiVersion: v1
kind: Pod
metadata:
  name: train
  namespace: ml
spec:
  containers:
    - name: train
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 1}
---
# It asks for no GPU, and gets neither.
apiVersion: v1
kind: Pod
metadata:
  name: tracker
  namespace: ml
spec:
  containers:
    - name: tracker
      image: busybox
