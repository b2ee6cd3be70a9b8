apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: node-agents
spec:
  checks:
    - {pool: team-b, onlyFrom: [monitoring]}
    - {manifest: allowed.yaml, name: log-shipper, pools: []}
    - {manifest: allowed.yaml, name: cache, pools: [team-a]}
    - {manifest: allowed.yaml, name: profiler, pools: [team-a, gpu]}
    - {manifest: denied.yaml, name: dashboard, denied: pool-not-granted}
    - {manifest: denied.yaml, name: everywhere, denied: broad-toleration}
