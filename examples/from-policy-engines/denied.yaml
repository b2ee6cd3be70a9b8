# 1. It tolerates another tenant's taint.
apiVersion: v1
kind: Pod
metadata:
  name: intruder
  namespace: shop
spec:
  tolerations:
    - {key: dedicated, value: billing, effect: NoSchedule}
  containers:
    - {name: intruder, image: nginx}
---
# 2. Its toleration has no key.
apiVersion: v1
kind: Pod
metadata:
  name: anywhere
  namespace: shop
spec:
  tolerations:
    - {operator: Exists}
  containers:
    - {name: anywhere, image: nginx}
---
# 3. It names a control plane node, which takes no toleration in plain Kubernetes.
apiVersion: v1
kind: Pod
metadata:
  name: pinned
  namespace: shop
spec:
  nodeName: control-plane-1
  containers:
    - {name: pinned, image: nginx}
---
# 4. No policy grants its namespace a GPU pool.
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
---
# 5. Its class is not for tenants.
apiVersion: v1
kind: Pod
metadata:
  name: urgent
  namespace: billing
spec:
  priorityClassName: platform-critical
  containers:
    - {name: urgent, image: nginx}
