apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: gpu-operator
spec:
  checks:
    - {pool: gpu, onlyFrom: [vision, gpu-operator]}
    - {manifest: allowed.yaml, name: device-plugin, pools: []}
    - {manifest: allowed.yaml, name: cuda-validator, pools: [gpu, vision]}
    - {manifest: allowed.yaml, name: cuda-validator-2, pools: [gpu, vision]}
    - {manifest: allowed.yaml, name: plugin-validator, pools: [gpu]}
    - {manifest: allowed.yaml, name: operator, pools: []}
    - {manifest: denied.yaml, denied: pool-not-granted}
