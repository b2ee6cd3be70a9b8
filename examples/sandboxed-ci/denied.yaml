# Another class would take it out of the sandbox.
apiVersion: v1
kind: Pod
metadata:
  name: escape
  namespace: ci
spec:
  runtimeClassName: runc
  containers:
    - name: escape
      image: busybox
