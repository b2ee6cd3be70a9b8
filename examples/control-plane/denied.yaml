# The Deployment is stored with a warning, and its pods are denied.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      containers:
        - {name: web, image: nginx}
---
# Plain Kubernetes would run this pod there, with no toleration.
apiVersion: v1
kind: Pod
metadata:
  name: pinned
  namespace: shop
spec:
  nodeName: control-plane-1
  containers:
    - {name: pinned, image: nginx}
