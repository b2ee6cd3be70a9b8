# What `check` was given. Each denied pod is named after its code.
apiVersion: v1
kind: PodList
items:
- {metadata: {name: plain, namespace: shop}, spec: {tolerations: [{key: drain, effect: NoExecute}]}}
- {metadata: {name: opts-in, namespace: shop}, spec: {tolerations: [{key: spot, operator: Exists}]}}
- {metadata: {name: gpu, namespace: shop}, spec: {containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}}
- {metadata: {name: unselected, namespace: shop, labels: {usher: skip}}, spec: {}}
- {metadata: {name: warned, namespace: lab, labels: {app: lab}}, spec: {}}
- {metadata: {name: missing-claim, namespace: open}, spec: {resourceClaims: [{name: a, resourceClaimName: gone}]}}
- {metadata: {name: broad-toleration, namespace: shop}, spec: {tolerations: [{operator: Exists, effect: PreferNoSchedule}]}}
- {metadata: {name: pool-not-granted, namespace: open}, spec: {tolerations: [{key: pool, value: shop}]}}
- {metadata: {name: toleration-not-allowed, namespace: shop}, spec: {tolerations: [{key: x, effect: NoSchedule}]}}
- {metadata: {name: toleration-too-long, namespace: shop}, spec: {tolerations: [{key: drain}]}}
- {metadata: {name: no-pool-for-resource, namespace: open}, spec: {containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}}
- {metadata: {name: missing-pool, namespace: lost}, spec: {}}
- {metadata: {name: conflicting-affinity, namespace: shop}, spec: {nodeSelector: {pool: spot}}}
- {metadata: {name: node-not-allowed, namespace: shop}, spec: {nodeName: plain}}
- {metadata: {name: priority-not-allowed, namespace: shop}, spec: {priorityClassName: system-node-critical}}
- {metadata: {name: bad-annotation, namespace: typo}, spec: {}}
- {metadata: {name: invalid-toleration, namespace: open}, spec: {tolerations: [{key: x, operator: exists}]}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: exempt, namespace: agents}, spec: {template: {spec: {}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: skipped}}
