# A pod before and after an update, and what is new about each toleration that it has afterwards.
nothing changes:
- spec: {tolerations: [&short {key: a, operator: Exists, effect: NoExecute, tolerationSeconds: 5}]}
- spec: {tolerations: [*short]}
- "[]"
a default operator is spelled out:
- spec: {tolerations: [{key: a}]}
- spec: {tolerations: [{key: a, operator: Equal}]}
- "[]"
one is added:
- spec: {tolerations: [*short]}
- spec: {tolerations: [*short, &other {key: b, operator: Exists, effect: NoExecute}]}
- "[None, Some(Added)]"
one gets longer:
- spec: {tolerations: [*short]}
- spec: {tolerations: [&long {key: a, operator: Exists, effect: NoExecute, tolerationSeconds: 50}]}
- "[Some(Longer)]"
one loses its seconds:
- spec: {tolerations: [*short]}
- spec: {tolerations: [{key: a, operator: Exists, effect: NoExecute}]}
- "[Some(Longer)]"
one gets shorter:
- spec: {tolerations: [*long]}
- spec: {tolerations: [*short]}
- "[None]"
a longer repeat is added:
- spec: {tolerations: [*short]}
- spec: {tolerations: [*short, *long]}
- "[None, Some(Longer)]"
a longer repeat comes to the front:
- spec: {tolerations: [*short, *long]}
- spec: {tolerations: [*long, *short]}
- "[Some(Longer), None]"
one overtakes a timed one for the same key:
- spec: {tolerations: [*short, &any-effect {key: a, operator: Exists}]}
- spec: {tolerations: [*any-effect, *short]}
- "[Some(MovedUp), None]"
a keyless one overtakes a timed one:
- spec: {tolerations: [*short, &keyless {operator: Exists}]}
- spec: {tolerations: [*keyless, *short]}
- "[Some(MovedUp), None]"
one overtakes a timed, keyless one:
- spec: {tolerations: [&timed-keyless {operator: Exists, effect: NoExecute, tolerationSeconds: 5}, *other]}
- spec: {tolerations: [*other, *timed-keyless]}
- "[Some(MovedUp), None]"
one overtakes another key:
- spec: {tolerations: [*short, *other]}
- spec: {tolerations: [*other, *short]}
- "[None, None]"
one overtakes one that never ends:
- spec: {tolerations: [*any-effect, *short]}
- spec: {tolerations: [*short, *any-effect]}
- "[None, None]"
one that no eviction obeys moves up:
- spec: {tolerations: [*short, &no-schedule {key: a, operator: Exists, effect: NoSchedule}]}
- spec: {tolerations: [*no-schedule, *short]}
- "[None, None]"
Kubernetes adds its default:
- spec: {}
- spec: {tolerations: [&default {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}]}
- "[None]"
the default is longer than Kubernetes would make it:
- spec: {}
- spec: {tolerations: [{<<: *default, tolerationSeconds: 301}]}
- "[Some(Added)]"
the default comes where Kubernetes would add none:
- spec: {tolerations: [*timed-keyless]}
- spec: {tolerations: [*default, *timed-keyless]}
- "[Some(Added), None]"
Kubernetes adds a GPU toleration to a bound pod:
- spec: {}
- spec:
    nodeName: node
    containers: &gpu [{resources: {limits: {a.com/gpu: 1}}}]
    tolerations: [&for-gpu {key: a.com/gpu, operator: Exists, effect: NoSchedule}]
- "[None]"
the GPU toleration comes while the pod can still land:
- spec: {}
- spec: {containers: *gpu, tolerations: [*for-gpu]}
- "[Some(Added)]"
