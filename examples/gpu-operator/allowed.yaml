# It is exempt, so it must tolerate every taint of the GPU nodes itself.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: device-plugin
  namespace: gpu-operator
spec:
  selector:
    matchLabels: {app: device-plugin}
  template:
    metadata:
      labels: {app: device-plugin}
    spec:
      nodeSelector: {nvidia.com/gpu.deploy.device-plugin: "true"}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
        - {key: dedicated, value: vision, effect: NoSchedule}
      containers:
        - {name: device-plugin, image: busybox}
---
# It names its node and asks for no GPU.
apiVersion: v1
kind: Pod
metadata:
  name: cuda-validator
  namespace: gpu-operator
spec:
  nodeName: gpu-1
  restartPolicy: OnFailure
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: dedicated, value: vision, effect: NoSchedule}
  containers:
    - {name: cuda-validator, image: busybox}
---
# The same on a node in two pools.
apiVersion: v1
kind: Pod
metadata:
  name: cuda-validator-2
  namespace: gpu-operator
spec:
  nodeName: gpu-vision-1
  restartPolicy: OnFailure
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: dedicated, value: vision, effect: NoSchedule}
  containers:
    - {name: cuda-validator-2, image: busybox}
---
# This one asks for a GPU.
apiVersion: v1
kind: Pod
metadata:
  name: plugin-validator
  namespace: gpu-operator
spec:
  nodeName: gpu-vision-1
  restartPolicy: OnFailure
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: dedicated, value: vision, effect: NoSchedule}
  containers:
    - name: plugin-validator
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 1}
---
# The operator itself stays off the GPU nodes.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
  namespace: gpu-operator
spec:
  selector:
    matchLabels: {app: operator}
  template:
    metadata:
      labels: {app: operator}
    spec:
      containers:
        - {name: operator, image: busybox}
