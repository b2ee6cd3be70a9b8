# A tenant cannot do as the validator does.
apiVersion: v1
kind: Pod
metadata:
  name: look-alike
  namespace: vision
spec:
  nodeName: gpu-vision-1
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  containers:
    - {name: look-alike, image: busybox}
