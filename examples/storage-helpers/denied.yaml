# The tenant's policy lists the GPU pool without withoutRequest.
apiVersion: v1
kind: Pod
metadata:
  name: copy
  namespace: billing
spec:
  nodeName: gpu-1
  containers:
    - {name: copy, image: busybox}
---
# A toleration with no key needs `broad: Remove` in the policy.
apiVersion: v1
kind: Pod
metadata:
  name: old-helper
  namespace: storage
spec:
  nodeName: billing-1
  tolerations:
    - {operator: Exists}
  containers:
    - {name: old-helper, image: busybox}
