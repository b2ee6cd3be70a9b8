apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata: {name: team-gpu-spot}
spec:
  checks:
    - {pool: shop, onlyFrom: [shop]}
    - {namespace: shop, onlyOn: [shop, gpu, spot]}
    - {manifest: allowed.yaml, name: web, pools: [shop]}
    - {manifest: allowed.yaml, name: train, pools: [gpu]}
    - {manifest: allowed.yaml, name: thumbnails, pools: [spot]}
    - {manifest: allowed.yaml, name: cheap-train, pools: [gpu]}
    - {manifest: denied.yaml, name: intruder, denied: pool-not-granted}
    - {manifest: denied.yaml, name: miner, denied: no-pool-for-resource}
    - {manifest: denied.yaml, name: anywhere, denied: broad-toleration}
