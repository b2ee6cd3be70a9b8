# Made-up objects in the shapes of other projects' resources. Each comment lists the pod specs in the
# object below it; `~` marks loose fields. Every spec tolerates another team's pool.
# Specs: spec.template.spec
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: rollout}
spec:
  strategy: {canary: {steps: [{setWeight: 20}]}}
  template:
    spec:
      containers: [{name: web, image: app}]
      tolerations: [{key: dedicated, value: team-b}]
---
# Specs: spec.templates[1] ~spec
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {generateName: flow-}
spec:
  tolerations: [{key: dedicated, value: team-b}]
  templates:
    - {name: first, steps: [[{name: a, templateRef: {name: shared, template: a}}]]}

    - {name: second, container: {image: app}, tolerations: [{key: dedicated, value: team-b}]}
---
# Specs: spec.headGroupSpec.template.spec spec.workerGroupSpecs[0].template.spec
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: ray}
spec:
  headGroupSpec:
    template: &ray {spec: {containers: [{name: ray, image: app}], tolerations: [{key: dedicated, value: team-b}]}}
  workerGroupSpecs:
    - {groupName: small, template: *ray}
---
# Specs: spec.replicatedJobs[0].template.spec.template.spec
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: set}
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          template:
            spec: {containers: [{name: work, image: app}], tolerations: [{key: dedicated, value: team-b}]}
---
# Specs: spec.pytorchReplicaSpecs.Master.template.spec spec.pytorchReplicaSpecs.Worker.template.spec
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: torch}
spec:
  pytorchReplicaSpecs:
    Master: &role
      template:
        spec: {containers: [{name: pytorch, image: app}], tolerations: [{key: dedicated, value: team-b}]}
    Worker: *role
---
# Specs: spec.tasks[0].template.spec
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: volcano}
spec:
  tasks:
    - replicas: 2
      template:
        spec: {containers: [{name: task, image: app}], tolerations: [{key: dedicated, value: team-b}]}
---
# Specs: ~spec.driver spec.executor.template.spec
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: spark}
spec:
  driver: {cores: 1, tolerations: [{key: dedicated, value: team-b}]}
  executor:
    template:
      spec: {containers: [{name: executor}], tolerations: [{key: dedicated, value: team-b}]}
---
# Specs: ~spec.predictor spec.transformer
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata: {name: model}
spec:
  predictor:
    model: {modelFormat: {name: onnx}}
    tolerations: [{key: dedicated, value: team-b}]
  transformer: {containers: [{image: app}], tolerations: [{key: dedicated, value: team-b}]}
---
# Specs: spec.leaderWorkerTemplate.workerTemplate.spec
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: group}
spec:
  leaderWorkerTemplate:
    workerTemplate:
      spec: {containers: [{name: work, image: app}], tolerations: [{key: dedicated, value: team-b}]}
---
# Specs: spec.jobTargetRef.template.spec
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: queue}
spec:
  jobTargetRef:
    template:
      spec: {containers: [{name: work, image: app}], tolerations: [{key: dedicated, value: team-b}]}
---
# Specs: ~spec.podTemplate
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: build}
spec:
  podTemplate:
    tolerations: [{key: dedicated, value: team-b}, {key: os, value: $(params.os)}]
---
# Specs: ~spec.affinity
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: database}
spec:
  affinity: {topologyKey: zone, tolerations: [{key: dedicated, value: team-b}]}
---
# Specs: spec.template.spec
apiVersion: serving.knative.dev/v1
kind: Service
metadata: {name: function}
spec:
  template:
    spec: {containerConcurrency: 4, containers: [{image: app}], tolerations: [{key: dedicated, value: team-b}]}
---
# Specs:
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  versions:
    - schema:
        openAPIV3Schema:
          default: {containers: [{name: a, image: app}], tolerations: [{operator: Exists}]}
