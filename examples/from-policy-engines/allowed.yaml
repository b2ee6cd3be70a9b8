# It gets the tenant's toleration and affinity, and the class tenant-standard.
apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: billing
spec:
  containers:
    - {name: web, image: nginx}
---
# Usher adds the pool to the pod's own term, so the pod stays in zone-a.
apiVersion: v1
kind: Pod
metadata:
  name: zonal
  namespace: billing
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: topology.kubernetes.io/zone, operator: In, values: [zone-a]}
  containers:
    - {name: zonal, image: nginx}
---
# Asking for a GPU is enough.
apiVersion: v1
kind: Pod
metadata:
  name: train
  namespace: ml
spec:
  containers:
    - name: train
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 1}
---
# It names an allowed class. It asks for no GPU, so it stays off the GPU nodes.
apiVersion: v1
kind: Pod
metadata:
  name: cleanup
  namespace: ml
spec:
  priorityClassName: tenant-batch
  containers:
    - {name: cleanup, image: nginx}
