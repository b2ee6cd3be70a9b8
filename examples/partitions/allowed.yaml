# Its namespace has owner=red, so it goes to teams/red.
apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  containers:
    - {name: web, image: nginx}
---
# The same policy sends this one to teams/blue.
apiVersion: v1
kind: Pod
metadata:
  name: index
  namespace: search
spec:
  containers:
    - {name: index, image: nginx}
---
# Its namespace has no owner, so it gets no partition.
apiVersion: v1
kind: Pod
metadata:
  name: scratch
  namespace: sandbox
spec:
  containers:
    - {name: scratch, image: nginx}
---
# It is granted every partition.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: usage-meter
  namespace: monitoring
spec:
  selector:
    matchLabels: {app: usage-meter}
  template:
    metadata:
      labels: {app: usage-meter}
    spec:
      containers:
        - {name: meter, image: busybox}
