# No key: it tolerates every taint, cordons included. Since that opens the database pool, the
# denial names pool-not-granted too.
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
# An effect does not make up for the key.
apiVersion: v1
kind: Pod
metadata:
  name: no-eviction
  namespace: shop
spec:
  tolerations:
    - {operator: Exists, effect: NoExecute}
  containers:
    - {name: no-eviction, image: nginx}
---
# It has a key, but any value of that key includes the database pool's.
apiVersion: v1
kind: Pod
metadata:
  name: any-value
  namespace: shop
spec:
  tolerations:
    - {key: dedicated, operator: Exists}
  containers:
    - {name: any-value, image: nginx}
---
# Not on the allow-list.
apiVersion: v1
kind: Pod
metadata:
  name: unlisted
  namespace: untrusted
spec:
  tolerations:
    - {key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}
  containers:
    - {name: unlisted, image: nginx}
---
# With no effect it also tolerates NoExecute, and cannot carry the seconds that would limit it.
apiVersion: v1
kind: Pod
metadata:
  name: for-ever
  namespace: untrusted
spec:
  tolerations:
    - {key: maintenance, operator: Exists}
  containers:
    - {name: for-ever, image: nginx}
