apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: sandboxed-ci
spec:
  checks:
    - {pool: sandbox, onlyFrom: [ci]}
    - {namespace: ci, onlyOn: [sandbox]}
    - {manifest: allowed.yaml, pools: [sandbox]}
    - {manifest: denied.yaml, denied: requirement-not-met}
