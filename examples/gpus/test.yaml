apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: gpus
spec:
  checks:
    - {pool: gpu, onlyFrom: [ml]}
    - {manifest: allowed.yaml, name: train, pools: [gpu]}
    - {manifest: allowed.yaml, name: infer, pools: [mig]}
    - {manifest: allowed.yaml, name: notebook, pools: [dra]}
    - {manifest: allowed.yaml, name: tracker, pools: []}
    - {manifest: allowed.yaml, name: zero, pools: []}
    - {manifest: denied.yaml, name: squatter, denied: pool-not-granted}
    - {manifest: denied.yaml, name: render, denied: no-pool-for-resource}
