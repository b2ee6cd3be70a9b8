# The scheduler prefers spot-1, and may use the others.
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  namespace: batch
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: report, image: busybox}
---
# The scheduler prefers spot-1, and never leaves the two pools.
apiVersion: batch/v1
kind: Job
metadata:
  name: build
  namespace: ci
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: build, image: busybox}
---
# It has not opted in.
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
      containers:
        - {name: web, image: nginx}
---
# It opts in, and goes to spot in place of on-demand.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: thumbnails
  namespace: shop
spec:
  selector:
    matchLabels: {app: thumbnails}
  template:
    metadata:
      labels: {app: thumbnails}
    spec:
      tolerations:
        - {key: capacity, value: spot, effect: NoSchedule}
      containers:
        - {name: thumbnails, image: nginx}
---
# A selector opts in too, and Usher adds the toleration.
apiVersion: v1
kind: Pod
metadata:
  name: selector-only
  namespace: shop
spec:
  nodeSelector: {capacity: spot}
  containers:
    - {name: selector-only, image: nginx}
