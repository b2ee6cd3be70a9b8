# Exempt, so its wildcard stays.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-shipper
  namespace: monitoring
spec:
  selector:
    matchLabels: {app: log-shipper}
  template:
    metadata:
      labels: {app: log-shipper}
    spec:
      tolerations:
        - {operator: Exists}
      containers:
        - {name: log-shipper, image: busybox}
---
# Usher places the template, since the DaemonSet controller picks nodes from it.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cache
  namespace: team-a
spec:
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      containers:
        - {name: cache, image: redis}
---
# A DaemonSet also spreads to each granted pool that it tolerates, and needs no GPU for that.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: profiler
  namespace: team-a
spec:
  selector:
    matchLabels: {app: profiler}
  template:
    metadata:
      labels: {app: profiler}
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - {name: profiler, image: busybox}
