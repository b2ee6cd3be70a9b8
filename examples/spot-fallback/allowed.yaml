# The scheduler prefers spot-1, falls back to billing-1, and never uses general-1.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reports
  namespace: billing
spec:
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports, prefer-spot: "true"}
    spec:
      containers:
        - {name: reports, image: nginx}
---
# Without the label, a pod stays on the team's nodes.
apiVersion: v1
kind: Pod
metadata:
  name: ledger
  namespace: billing
spec:
  containers:
    - {name: ledger, image: nginx}
---
# A toleration of its own does not cost a labelled pod its fallback.
apiVersion: v1
kind: Pod
metadata:
  name: export
  namespace: billing
  labels: {prefer-spot: "true"}
spec:
  tolerations:
    - {key: capacity, value: spot, effect: NoSchedule}
  containers:
    - {name: export, image: nginx}
