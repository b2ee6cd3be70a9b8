# Another team's toleration.
apiVersion: v1
kind: Pod
metadata:
  name: trespass
  namespace: team-a
spec:
  tolerations:
    - {key: dedicated, value: team-b, effect: NoSchedule}
  containers:
    - {name: trespass, image: nginx}
---
# A pool keeps out pods that no policy matches, too.
apiVersion: v1
kind: Pod
metadata:
  name: trespass
  namespace: sandbox
spec:
  tolerations:
    - {key: dedicated, value: team-a, effect: NoSchedule}
  containers:
    - {name: trespass, image: nginx}
---
# No node can be in both pools, so this pod would be Pending for ever.
apiVersion: v1
kind: Pod
metadata:
  name: torn
  namespace: team-a
spec:
  nodeSelector: {pool: team-b}
  containers:
    - {name: torn, image: nginx}
---
# Naming a node skips the scheduler, and with it every NoSchedule taint.
apiVersion: v1
kind: Pod
metadata:
  name: pinned
  namespace: team-a
spec:
  nodeName: team-b-1
  containers:
    - {name: pinned, image: nginx}
