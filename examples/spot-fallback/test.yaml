apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: spot-fallback
spec:
  checks:
    - {namespace: billing, onlyOn: [billing, spot]}
    - {pool: billing, onlyFrom: [billing]}
    - {pool: spot, onlyFrom: [billing]}
    - {manifest: allowed.yaml, name: reports, pools: [spot, billing]}
    - {manifest: allowed.yaml, name: ledger, pools: [billing]}
    - {manifest: allowed.yaml, name: export, pools: [spot, billing]}
    - {manifest: denied.yaml, name: unlabelled, denied: pool-not-granted}
    - {manifest: denied.yaml, name: pinned, denied: node-not-allowed}
    - {manifest: denied.yaml, name: outsider, denied: pool-not-granted}
