# It names its node and tolerates nothing. Usher adds the toleration.
apiVersion: v1
kind: Pod
metadata:
  name: make-folder
  namespace: storage
spec:
  nodeName: billing-1
  restartPolicy: Never
  containers:
    - {name: make-folder, image: busybox}
---
# withoutRequest lets it onto a GPU node with no GPU.
apiVersion: v1
kind: Pod
metadata:
  name: back-up
  namespace: storage
spec:
  nodeName: gpu-1
  restartPolicy: Never
  containers:
    - {name: back-up, image: busybox}
---
# It selects a host name, and copies that node's taints.
apiVersion: v1
kind: Pod
metadata:
  name: init-volume
  namespace: storage
spec:
  nodeSelector: {kubernetes.io/hostname: gpu-1}
  restartPolicy: Never
  tolerations:
    - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
  containers:
    - {name: init-volume, image: busybox}
---
# A node in no pool stays open to helpers.
apiVersion: v1
kind: Pod
metadata:
  name: clean-up
  namespace: storage
spec:
  nodeName: general-1
  restartPolicy: Never
  containers:
    - {name: clean-up, image: busybox}
---
# It has opted in to nothing.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: provisioner
  namespace: storage
spec:
  selector:
    matchLabels: {app: provisioner}
  template:
    metadata:
      labels: {app: provisioner}
    spec:
      containers:
        - {name: provisioner, image: busybox}
