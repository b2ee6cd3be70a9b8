apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: gpu-scheduler
spec:
  checks:
    - {pool: gpu, onlyFrom: [ml]}
    - {manifest: allowed.yaml, name: train, pools: [gpu]}
    - {manifest: allowed.yaml, name: tracker, pools: []}
    - {manifest: denied.yaml, denied: requirement-not-met}
