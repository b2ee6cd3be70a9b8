# What a pod `has`, its record of what Usher `added`, and what is its `own` once that is taken back.
# The pool makes `team` a taint key, and `pool` a label key, that Usher uses.
pool:
  apiVersion: kube-usher.io/v1alpha1
  kind: PlacementPool
  metadata: {name: a}
  spec: {taints: [{key: team, effect: NoExecute}], nodeSelector: {matchLabels: {pool: a}}}
parts:
- &team {key: team, operator: Exists, effect: NoExecute}
- &timed {key: team, operator: Exists, effect: NoExecute, tolerationSeconds: 9}
- &foreign {key: other, operator: Exists}
- &a {key: pool, operator: In, values: [a]}
- &b {key: pool, operator: In, values: [b]}
- &east {key: zone, operator: In, values: [east]}
- &west {key: zone, operator: In, values: [west]}
- &prefers-a {weight: 5, preference: {matchExpressions: [*a]}}
- &prefers-east {weight: 5, preference: {matchExpressions: [*east]}}
cases:
  an added toleration goes:
    has: {spec: {tolerations: [*foreign, *team]}}
    added: {v: 1, tolerations: [*team]}
    own: {spec: {tolerations: [*foreign]}}
  of two equal tolerations only one goes:
    has: {spec: {tolerations: [*team, *team]}}
    added: {v: 1, tolerations: [*team]}
    own: &only-team {spec: {tolerations: [*team]}}
  a replaced toleration comes back in its place:
    has: {spec: {tolerations: [*team, *foreign]}}
    added: {v: 1, tolerations: [*team], replaced: [*timed]}
    own: {spec: {tolerations: [*timed, *foreign]}}
  a replaced toleration does not come back on its own:
    has: {spec: {}}
    added: {v: 1, tolerations: [*team], replaced: [*timed]}
    own: {spec: {}}
  a toleration that was edited stays:
    has: &only-timed {spec: {tolerations: [*timed]}}
    added: {v: 1, tolerations: [*team]}
    own: *only-timed
  a key that Usher does not use stays:
    has: &not-ours
      spec:
        tolerations: [*foreign]
        nodeSelector: {zone: east}
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [*east]}]}
            preferredDuringSchedulingIgnoredDuringExecution: [*prefers-east]
    added: {v: 1, tolerations: [*foreign], nodeSelector: {zone: east}, requirements: [*east], terms: [[[0]]], preferred: [*prefers-east]}
    own: *not-ours
  a selector label and a preferred term go:
    has:
      spec:
        nodeSelector: {pool: a, zone: east}
        affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [*prefers-east, *prefers-a]}}
    added: {v: 1, nodeSelector: {pool: a}, preferred: [*prefers-a]}
    own:
      spec:
        nodeSelector: {zone: east}
        affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [*prefers-east]}}
  terms that were all Usher's leave no affinity:
    has: &a-or-b
      spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
        {matchExpressions: [*a]}, {matchExpressions: [*b]}]}}}}
    added: &one-term {v: 1, requirements: [*a, *b], terms: [[[0], [1]]]}
    own: {spec: {}}
  the copies of each term become one again:
    has:
      spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
        {matchExpressions: [*east, *a]}, {matchExpressions: [*east, *b]},
        {matchExpressions: [*west, *a]}, {matchExpressions: [*west, *b]}]}}}}
    added: &two-terms {v: 1, requirements: [*a, *b], terms: [[[0], [1]], [[0], [1]]]}
    own: &east-or-west
      spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
        {matchExpressions: [*east]}, {matchExpressions: [*west]}]}}}}
  a term that was deleted with all its copies stays deleted:
    has:
      spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
        {matchExpressions: [*east, *a]}, {matchExpressions: [*east, *b]}]}}}}
    added: *two-terms
    own: &only-east
      spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
        {matchExpressions: [*east]}]}}}}
  a pod that kept only some copies is not widened:
    has: &narrowed
      spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
        {matchExpressions: [*east, *a]}]}}}}
    added: *one-term
    own: *narrowed
  a term that another webhook put first stays:
    has:
      spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
        {matchExpressions: [*east]}, {matchExpressions: [*west, *a]}, {matchExpressions: [*west, *b]}]}}}}
    added: *one-term
    own: *east-or-west
  a requirement that another webhook appended stays:
    has:
      spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
        {matchExpressions: [*a, *east]}, {matchExpressions: [*b, *east]}]}}}}
    added: *one-term
    own: *only-east
  a record of another version counts for nothing:
    has: *only-team
    added: {v: 2, tolerations: [*team]}
    own: *only-team
  a record that points past its requirements counts for nothing:
    has: *only-team
    added: {v: 1, tolerations: [*team], requirements: [*a], terms: [[[1]]]}
    own: *only-team
  a record with a term of no copies counts for nothing:
    has: *a-or-b
    added: {v: 1, requirements: [*a, *b], terms: [[], [[0], [1]]]}
    own: *a-or-b
  a record of the wrong shape counts for nothing:
    has: *only-team
    added: {v: 1, tolerations: 7}
    own: *only-team
