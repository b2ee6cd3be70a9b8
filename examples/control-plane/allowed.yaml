# It opts in, and Usher adds the affinity that holds it there.
apiVersion: batch/v1
kind: Job
metadata:
  name: etcd-backup
  namespace: cluster-ops
spec:
  template:
    spec:
      restartPolicy: Never
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      containers:
        - {name: etcd-backup, image: busybox}
---
# The namespace's other pods stay on the workers.
apiVersion: v1
kind: Pod
metadata:
  name: dashboard
  namespace: cluster-ops
spec:
  containers:
    - {name: dashboard, image: nginx}
---
# Exempt: the toleration works as in plain Kubernetes, and attracts nothing.
apiVersion: v1
kind: Pod
metadata:
  name: add-on
  namespace: kube-system
spec:
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  containers:
    - {name: add-on, image: nginx}
