# A Job as Kueue leaves it once it has chosen the spot flavor.
apiVersion: batch/v1
kind: Job
metadata:
  name: render
  namespace: batch
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {capacity: spot}
      tolerations:
        - {key: capacity, value: spot, effect: NoSchedule}
      containers:
        - {name: render, image: busybox}
---
# A flavor needs no tolerations of its own, since Usher adds them.
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  namespace: batch
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {capacity: on-demand}
      containers:
        - {name: report, image: busybox}
---
# With no selector yet, every flavor is open, and so are the untainted nodes.
apiVersion: v1
kind: Pod
metadata:
  name: waiting
  namespace: batch
spec:
  containers:
    - {name: waiting, image: busybox}
