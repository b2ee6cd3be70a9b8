# The exemption is for DaemonSets alone.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dashboard
  namespace: monitoring
spec:
  selector:
    matchLabels: {app: dashboard}
  template:
    metadata:
      labels: {app: dashboard}
    spec:
      tolerations:
        - {key: dedicated, value: team-b, effect: NoSchedule}
      containers:
        - {name: dashboard, image: nginx}
---
# Being a DaemonSet is no exemption. The denial names pool-not-granted too.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: everywhere
  namespace: team-a
spec:
  selector:
    matchLabels: {app: everywhere}
  template:
    metadata:
      labels: {app: everywhere}
    spec:
      tolerations:
        - {operator: Exists}
      containers:
        - {name: everywhere, image: busybox}
