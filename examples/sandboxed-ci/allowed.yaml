# It names no class, and gets gvisor.
apiVersion: v1
kind: Pod
metadata:
  name: build
  namespace: ci
spec:
  containers:
    - name: build
      image: busybox
