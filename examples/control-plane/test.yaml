apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: control-plane
spec:
  checks:
    - {pool: control-plane, onlyFrom: [cluster-ops]}
    - {manifest: allowed.yaml, name: etcd-backup, pools: [control-plane]}
    - {manifest: allowed.yaml, name: dashboard, pools: []}
    - {manifest: allowed.yaml, name: add-on, pools: []}
    - {manifest: denied.yaml, name: web, denied: pool-not-granted}
    - {manifest: denied.yaml, name: pinned, denied: node-not-allowed}
