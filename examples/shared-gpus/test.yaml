apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: shared-gpus
spec:
  checks:
    - {pool: vision, onlyFrom: [vision]}
    - {manifest: allowed.yaml, name: train, pools: [gpu]}
    - {manifest: allowed.yaml, name: sweep, pools: [gpu]}
    - {manifest: allowed.yaml, name: cheap, pools: [gpu]}
    - {manifest: allowed.yaml, name: transcribe, pools: [gpu]}
    - {manifest: allowed.yaml, name: dashboard, pools: [vision]}
    - {manifest: denied.yaml, name: borrow, denied: pool-not-granted}
    - {manifest: denied.yaml, name: idle, denied: pool-not-granted}
