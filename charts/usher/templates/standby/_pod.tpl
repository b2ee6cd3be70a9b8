{{/* What both policies match, and how both find the published cases that are for a pod. */}}

{{/* More items of resourceRules may follow. */}}
{{- define "usher.standby.pods" -}}
paramKind: {apiVersion: kube-usher.io/v1alpha1, kind: NamespacePlacement}
{{- include "usher.onlyNotExempt" . | nindent 0 }}
matchConstraints:
  {{- include "usher.namespaces" . | nindent 2 }}
  resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE]
{{- end }}

{{- define "usher.standby.variables" -}}
- name: isTemplate
  expression: request.kind.kind == 'DaemonSet'
- name: pod
  expression: "variables.isTemplate ? dyn(object).spec.template : dyn(object)"
- name: rules
  expression: dyn(params).spec.standby
- name: labels
  expression: variables.pod.metadata.?labels.orValue({})
- name: annotations
  expression: variables.pod.metadata.?annotations.orValue({})
- name: nodeSelector
  expression: variables.pod.spec.?nodeSelector.orValue({})
- name: required
  expression: >-
    variables.pod.spec.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution
    .?nodeSelectorTerms.orValue([])
# The expressions of each term that can match a node. A pod with no terms counts as having one.
- name: terms
  expression: >-
    size(variables.required) == 0 ? dyn([[]]) : dyn(variables.required
    .filter(t, has(t.matchExpressions) || has(t.matchFields)).map(t, t.?matchExpressions.orValue([])))
- name: tolerations
  expression: {{ include "usher.cel.tolerations" (list "variables.pod") | quote }}
- name: priorityClass
  expression: variables.pod.spec.?priorityClassName.orValue('')
- name: hasNoPriorityClass
  expression: variables.priorityClass in ['', string(variables.rules.globalDefaultPriority)]

# Anyone can write an owner reference or the mirror annotation. Only the sender is proof.
- name: sender
  expression: >-
    variables.isTemplate || request.userInfo.username == 'system:serviceaccount:kube-system:daemon-set-controller'
    || request.userInfo.username == 'system:kube-controller-manager'
    && variables.pod.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'DaemonSet' && o.apiVersion == 'apps/v1')
    || size(variables.rules.daemonSetControllers) > 0
    && variables.pod.metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false))
    .map(o, request.userInfo.username + '=' + o.apiVersion.split('/')[0] + '/' + o.kind)[?0].orValue('')
    in variables.rules.daemonSetControllers
    ? 'DaemonSet' : 'Other'
- name: isSelected
  expression: >-
    variables.rules.selectors.map(s, s.all(r, {{ include "usher.cel.meets" (list "variables.labels" "r") }}))
- name: isExempt
  expression: >-
    'kubernetes.io/config.mirror' in variables.annotations && 'system:nodes' in request.userInfo.groups
    || variables.rules.exempt.exists(e, variables.sender in e.senders && e.selectors.all(i, variables.isSelected[i]))

- name: containers
  expression: variables.pod.spec.containers + variables.pod.spec.?initContainers.orValue([])
# The signature of each deciding resource. CEL cannot flatten lists, so they are joined and split again.
- name: resources
  expression: >-
    (variables.containers.map(c, c.?resources.?requests.orValue({})) + variables.containers.map(c, c.?resources.?limits.orValue({})))
    .map(amounts, amounts.map(name,
    variables.rules.reserved.filter(p, {{ include "usher.cel.matches" (list "name" "p") }}
    && name.startsWith('deviceclass.resource.kubernetes.io/') == p.startsWith('deviceclass.resource.kubernetes.io/')
    && quantity(amounts[name]).isGreaterThan(quantity('0'))).join(',')
    + (name.contains('/') && !name.contains('kubernetes.io/') && !name.startsWith('requests.')
    && name + ':NoSchedule' in variables.rules.guarded ? '@' + name : '')
    ).join(' ')).join(' ').split(' ').filter(signature, signature != '')
# No case is published for a pod whose claims, system or shared resources may decide its pool.
- name: isOfNoKind
  expression: >-
    variables.rules.claimsMatter && has(variables.pod.spec.resourceClaims)
    || variables.rules.osMatters && has(variables.pod.spec.os)
    || [variables.pod.spec.?resources.?requests.orValue({}), variables.pod.spec.?resources.?limits.orValue({})]
    .exists(amounts, amounts.exists(name, variables.rules.reserved.exists(p, {{ include "usher.cel.matches" (list "name" "p") }})))
# Whether it may be opting in by its selector, or by naming a node. The DaemonSet controller's pin does not.
- name: maySelectPool
  expression: >-
    size(variables.rules.selectable) > 0 && (variables.rules.selectable.exists(selector, {{ include "usher.cel.isWithin" (list "[selector]") }})
        || variables.required.exists(t, has(t.matchExpressions) && t.matchExpressions.exists(e, e.operator in ['Gt', 'Lt']
    && variables.rules.selectable.exists(selector, selector.exists(r, r.key == e.key))))
    || 'kubernetes.io/hostname' in variables.nodeSelector

    || variables.sender == 'Other' && size(variables.required) > 0 && variables.required.all(t,
    has(t.matchFields) || !has(t.matchExpressions) || t.matchExpressions.exists(e, e.key == 'kubernetes.io/hostname')))
- name: casesOfItsLabels
  expression: >-
    variables.rules.cases.filter(c, variables.sender in c.senders && c.selectors.all(i, variables.isSelected[i])
    && size(c.selectors) == size(variables.isSelected.filter(is, is)))
- name: casesOfItsKind
  expression: >-
    variables.isOfNoKind ? dyn([]) : variables.casesOfItsLabels.filter(c,
    (size(c.optIn) > 0 || !variables.maySelectPool
    || c.maySelect && variables.annotations[?'kube-usher.io/pools'].orValue('') == c.placement.pools)
    && sets.equivalent(c.resources, variables.resources)
    && (!has(c.placement.runtimeClass) || variables.pod.spec.?runtimeClassName.orValue('') == c.placement.runtimeClass)
    && (!has(c.placement.scheduler) || variables.pod.spec.?schedulerName.orValue('') == c.placement.scheduler)
    && (c.mayNameNode || !has(variables.pod.spec.nodeName)))

- name: guardedTolerations
  expression: >-
    variables.tolerations.filter(t, t.key == ''
    ? variables.rules.guarded.exists(g, t.effect == '' || g.endsWith(':' + t.effect))
    : ['NoSchedule', 'NoExecute', 'PreferNoSchedule'].exists(effect,
    t.effect in ['', effect] && t.key + ':' + effect in variables.rules.guarded))
- name: cases
  expression: >-
    variables.casesOfItsKind.filter(c,
    variables.guardedTolerations.all(t, c.tolerable.exists(w, w.key == t.key && {{ include "usher.cel.isAsWide" (list "w" "t") }}))
    && c.optIn.all(o, variables.tolerations.exists(t, t.key == o.key && {{ include "usher.cel.covers" (list "t" "o") }})))
{{- end }}
