# A toleration that names its key, and opens no pool, is fine.
apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  tolerations:
    - {key: maintenance, operator: Exists}
  containers:
    - {name: web, image: nginx}
---
# Its pods lose the wildcard.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dashboard
  namespace: vendor
spec:
  selector:
    matchLabels: {app: dashboard}
  template:
    metadata:
      labels: {app: dashboard}
    spec:
      tolerations:
        - {operator: Exists}
      containers:
        - {name: dashboard, image: nginx}
---
# On the allow-list. Usher shortens it to 600 seconds.
apiVersion: v1
kind: Pod
metadata:
  name: patient
  namespace: untrusted
spec:
  tolerations:
    - {key: maintenance, operator: Exists, effect: NoExecute, tolerationSeconds: 86400}
  containers:
    - {name: patient, image: nginx}
