apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: kueue
spec:
  checks:
    - {manifest: allowed.yaml, name: render, pools: [on-demand, spot]}
    - {manifest: allowed.yaml, name: report, pools: [on-demand, spot]}
    - {manifest: allowed.yaml, name: waiting, pools: [on-demand, spot]}
    - {manifest: denied.yaml, denied: pool-not-granted}
