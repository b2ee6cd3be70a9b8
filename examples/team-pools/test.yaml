apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: team-pools
spec:
  checks:
    - {pool: team-a, onlyFrom: [team-a, "team-a-*"]}
    - {manifest: allowed.yaml, name: web, pools: [team-a]}
    - {manifest: allowed.yaml, name: cache, pools: [team-a]}
    - {manifest: allowed.yaml, name: api, pools: [team-b, overflow]}
    - {manifest: allowed.yaml, name: scratch, pools: []}
    - {manifest: denied.yaml, name: trespass, denied: pool-not-granted}
    - {manifest: denied.yaml, name: trespass, denied: pool-not-granted}
    - {manifest: denied.yaml, name: torn, denied: conflicting-affinity}
    - {manifest: denied.yaml, name: pinned, denied: node-not-allowed}
