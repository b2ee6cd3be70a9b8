# A stored pod whose record uses every part of format version 1. Every release must read it.
apiVersion: v1
kind: Pod
metadata:
  name: stored
  annotations:
    kube-usher.io/policies: ml
    kube-usher.io/pools: h100,a100
    kube-usher.io/added: >-
      {"v":1,
      "tolerations":[{"key":"node.kubernetes.io/unreachable","operator":"Exists","effect":"NoExecute","tolerationSeconds":6000},
      {"key":"nvidia.com/gpu","operator":"Exists","effect":"NoSchedule"}],
      "replaced":[{"key":"node.kubernetes.io/unreachable","operator":"Exists","effect":"NoExecute","tolerationSeconds":300}],
      "requirements":[{"key":"accelerator","operator":"In","values":["h100"]},{"key":"accelerator","operator":"In","values":["a100"]}],
      "terms":[[[0],[1]]],
      "preferred":[{"weight":50,"preference":{"matchExpressions":[{"key":"accelerator","operator":"In","values":["h100"]}]}}],
      "nodeSelector":{"capacity":"reserved"}}
spec:
  containers: [{name: main, image: app}]
  nodeSelector: {capacity: reserved}
  tolerations:
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 6000}
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: zone, operator: Exists}, {key: accelerator, operator: In, values: [h100]}]
        - matchExpressions: [{key: zone, operator: Exists}, {key: accelerator, operator: In, values: [a100]}]
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 50, preference: {matchExpressions: [{key: accelerator, operator: In, values: [h100]}]}}
