apiVersion: kube-usher.io/v1alpha1
kind: PlacementTest
metadata:
  name: quickstart
spec:
  checks:
    - {pool: team-a, onlyFrom: [team-a]}
    - {namespace: team-a, onlyOn: [team-a]}
    - {manifest: allowed.yaml, pools: [team-a]}
    - {manifest: denied.yaml, denied: broad-toleration}
