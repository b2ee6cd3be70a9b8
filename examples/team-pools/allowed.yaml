# The Deployment stays as written. Its pods are placed as they are created.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: team-a
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - {name: web, image: nginx}
---
# A pod's own selector still holds, within the pool.
apiVersion: v1
kind: Pod
metadata:
  name: cache
  namespace: team-a-staging
spec:
  nodeSelector: {disk: ssd}
  containers:
    - {name: cache, image: redis}
---
# Two pools: the scheduler may use either.
apiVersion: v1
kind: Pod
metadata:
  name: api
  namespace: billing
spec:
  containers:
    - {name: api, image: nginx}
---
# No policy matches, so nothing is added.
apiVersion: v1
kind: Pod
metadata:
  name: scratch
  namespace: sandbox
spec:
  containers:
    - {name: scratch, image: nginx}
