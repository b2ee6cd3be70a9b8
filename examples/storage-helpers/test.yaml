apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: storage-helpers
spec:
  checks:
    - {pool: billing, onlyFrom: [billing, storage]}
    - {manifest: allowed.yaml, name: make-folder, pools: [billing]}
    - {manifest: allowed.yaml, name: back-up, pools: [gpu]}
    - {manifest: allowed.yaml, name: init-volume, pools: [gpu]}
    - {manifest: allowed.yaml, name: clean-up, pools: []}
    - {manifest: allowed.yaml, name: provisioner, pools: []}
    - {manifest: denied.yaml, name: copy, denied: node-not-allowed}
    - {manifest: denied.yaml, name: old-helper, denied: broad-toleration}
