apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: broad-tolerations
spec:
  checks:
    - {manifest: allowed.yaml, name: web, pools: []}
    - {manifest: allowed.yaml, name: dashboard, pools: []}
    - {manifest: allowed.yaml, name: patient, pools: []}
    - {manifest: denied.yaml, name: anywhere, denied: broad-toleration}
    - {manifest: denied.yaml, name: no-eviction, denied: broad-toleration}
    - {manifest: denied.yaml, name: any-value, denied: pool-not-granted}
    - {manifest: denied.yaml, name: unlisted, denied: toleration-not-allowed}
    - {manifest: denied.yaml, name: for-ever, denied: toleration-too-long}
