apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: partitions
spec:
  checks:
    - {pool: teams/red, onlyFrom: [shop, monitoring]}
    - {namespace: shop, onlyOn: [teams/red]}
    - {manifest: allowed.yaml, name: web, pools: [teams/red]}
    - {manifest: allowed.yaml, name: index, pools: [teams/blue]}
    - {manifest: allowed.yaml, name: scratch, pools: []}
    - {manifest: allowed.yaml, name: usage-meter, pools: ["teams/*"]}
    - {manifest: denied.yaml, name: trespass, denied: pool-not-granted}
    - {manifest: denied.yaml, name: early, denied: pool-not-granted}
    - {manifest: denied.yaml, name: everywhere, denied: pool-not-granted}
    - {manifest: denied.yaml, name: pinned, denied: node-not-allowed}
