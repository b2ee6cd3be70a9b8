apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: from-policy-engines
spec:
  checks:
    # 1. A tenant's nodes
    - {namespace: billing, onlyOn: [billing]}
    - {pool: billing, onlyFrom: [billing]}
    - {manifest: allowed.yaml, name: web, pools: [billing]}
    - {manifest: allowed.yaml, name: zonal, pools: [billing]}
    - {manifest: denied.yaml, name: intruder, denied: pool-not-granted}
    # 2. No keyless tolerations
    - {manifest: denied.yaml, name: anywhere, denied: broad-toleration}
    # 3. A guarded control plane
    - {pool: control-plane, onlyFrom: []}
    - {manifest: denied.yaml, name: pinned, denied: node-not-allowed}
    # 4. GPUs by namespace
    - {pool: gpu, onlyFrom: [ml]}
    - {manifest: allowed.yaml, name: train, pools: [gpu]}
    - {manifest: denied.yaml, name: render, denied: no-pool-for-resource}
    # 5. Priority classes
    - {manifest: allowed.yaml, name: cleanup, pools: []}
    - {manifest: denied.yaml, name: urgent, denied: priority-not-allowed}
