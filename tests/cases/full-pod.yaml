# A pod with an item in each list and map of Kubernetes' own type, whether or not Usher reads it.
apiVersion: v1
kind: Pod
metadata:
  name: full
  namespace: strict
  labels: {app: full}
  annotations: {note: kept}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: full, uid: "1"}]
  managedFields: [{manager: kubectl}]
spec:
  containers:
  - &container
    name: main
    env: [{name: A, value: b}]
    envFrom: [{prefix: B}]
    ports: [{containerPort: 80}]
    volumeMounts: [{name: data, mountPath: /data}]
    resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
    resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}, claims: [{name: device}]}
  initContainers: [*container]
  ephemeralContainers: [*container]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  resourceClaims: [{name: device, resourceClaimName: device}]
  resources: {limits: {cpu: "2"}}
  overhead: {cpu: 10m}
  nodeSelector: {zone: east}
  tolerations: [{key: maintenance, effect: NoExecute, tolerationSeconds: 900}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - &term
          matchExpressions: [{key: zone, operator: In, values: [east]}]
          matchFields: [{key: metadata.name, operator: NotIn, values: [gone]}]
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: *term}]
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {a: b}}}]
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
  schedulingGates: [{name: queue}]
  readinessGates: [{conditionType: Ready}]
  hostAliases: [{ip: 127.0.0.1}]
  imagePullSecrets: [{name: pull}]
status:
  conditions: [{type: Ready, status: "False"}]
