apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: arm64-and-windows
spec:
  checks:
    - {pool: windows, onlyFrom: [shop]}
    - {manifest: allowed.yaml, name: web, pools: [amd64]}
    - {manifest: allowed.yaml, name: cache, pools: [amd64, arm64]}
    - {manifest: allowed.yaml, name: proxy, pools: [arm64]}
    - {manifest: allowed.yaml, name: ledger, pools: [windows]}
    - {manifest: allowed.yaml, name: agent, pools: [amd64, arm64]}
    - {manifest: denied.yaml, name: half, denied: conflicting-affinity}
    - {manifest: denied.yaml, name: desktop, denied: pool-not-granted}
