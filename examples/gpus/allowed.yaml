# Asking for a GPU is enough.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: ml
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: train
          image: busybox
          resources:
            limits: {nvidia.com/gpu: 1}
---
# Kubernetes adds no toleration of the GPU taint for a MIG slice. Usher does.
apiVersion: v1
kind: Pod
metadata:
  name: infer
  namespace: ml
spec:
  containers:
    - name: infer
      image: busybox
      resources:
        limits: {nvidia.com/mig-1g.10gb: 1}
---
# Usher reads the claim template to learn the device class.
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  namespace: ml
spec:
  resourceClaims:
    - {name: gpu, resourceClaimTemplateName: one-gpu}
  containers:
    - name: notebook
      image: busybox
      resources:
        claims: [{name: gpu}]
---
# No GPU, so no GPU node.
apiVersion: v1
kind: Pod
metadata:
  name: tracker
  namespace: ml
spec:
  containers:
    - {name: tracker, image: nginx}
---
# Kubernetes' ExtendedResourceToleration tolerates the GPU taint even for zero GPUs.
# Usher adds the affinity that keeps this pod out of all three pools.
apiVersion: v1
kind: Pod
metadata:
  name: zero
  namespace: shop
spec:
  containers:
    - name: zero
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 0}
