# The common GPU node and its own team's, but neither spot nor the other team's.
apiVersion: v1
kind: Pod
metadata:
  name: train
  namespace: vision
spec:
  containers:
    - name: train
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 1}
---
# A toleration adds the spot GPU node.
apiVersion: v1
kind: Pod
metadata:
  name: sweep
  namespace: vision
spec:
  tolerations:
    - {key: capacity, value: spot, effect: NoSchedule}
  containers:
    - name: sweep
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 1}
---
# A selector opts in too, and keeps the pod to spot.
apiVersion: v1
kind: Pod
metadata:
  name: cheap
  namespace: vision
spec:
  nodeSelector: {capacity: spot}
  containers:
    - name: cheap
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 1}
---
# This namespace has spot without optIn.
apiVersion: v1
kind: Pod
metadata:
  name: transcribe
  namespace: speech
spec:
  containers:
    - name: transcribe
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 1}
---
# With no GPU it stays off the team's GPU node.
apiVersion: v1
kind: Pod
metadata:
  name: dashboard
  namespace: vision
spec:
  containers:
    - {name: dashboard, image: busybox}
