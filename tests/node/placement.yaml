apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: team-a
spec:
  taints:
    - {key: dedicated, value: team-a, effect: NoSchedule}
  nodeSelector:
    matchLabels: {dedicated: team-a}
---
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: team-a
spec:
  match:
    namespaces: [team-a]
  pools:
    - name: team-a
