apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: spot
spec:
  checks:
    - {pool: spot, onlyFrom: [batch, ci, shop]}
    - {manifest: allowed.yaml, name: report, pools: [spot]}
    - {manifest: allowed.yaml, name: build, pools: [spot, on-demand]}
    - {manifest: allowed.yaml, name: web, pools: [on-demand]}
    - {manifest: allowed.yaml, name: thumbnails, pools: [spot]}
    - {manifest: allowed.yaml, name: selector-only, pools: [on-demand, spot]}
    - {manifest: denied.yaml, denied: pool-not-granted}
