{{- if .Values.standby.enabled -}}
# Decides on the new pods and DaemonSets that Usher has not labelled. Usher makes the binding, once it has published.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "usher.name" . }}-standby
  labels:
    {{- include "usher.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  {{- include "usher.standby.pods" . | nindent 2 }}
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [daemonsets]
        operations: [CREATE]
    {{- include "usher.seen" "DoesNotExist" | nindent 4 }}
  variables:
    {{- include "usher.standby.variables" . | nindent 4 }}

    - name: casesWithinLimits
      expression: >-
        variables.cases.filter(c, variables.tolerations.all(t,
        c.limits.spared.exists(s, {{ include "usher.cel.isTwin" (list "t" "s") }} && {{ include "usher.cel.covers" (list "s" "t") }})
        || (t.key != '' || c.limits.keyless)
        && (!has(c.limits.maxSeconds) || !(t.effect in ['', 'NoExecute'])
        || {{ include "usher.cel.seconds" (list "t") }} <= c.limits.maxSeconds)
        && (c.limits.allow.all(entries, entries.exists(a, {{ include "usher.cel.covers" (list "a" "t") }}))
        || t.operator == 'Exists' && t.effect == 'NoSchedule' && t.key.contains('/') && !t.key.contains('kubernetes.io/')
        && variables.containers.exists(container, t.key in container.?resources.?limits.orValue({}))))
        && (variables.hasNoPriorityClass || !has(c.priorityClasses)
        || c.priorityClasses.exists(p, {{ include "usher.cel.matches" (list "variables.priorityClass" "p") }})))

    # Usher would take back the tolerations that this annotation lists, so they must be those that it
    # would add again. A record that Usher did not write yields a text that matches none.
    - name: added
      expression: string(variables.annotations[?'kube-usher.io/added'].orValue('{}'))
    - name: recorded
      expression: >-
        variables.added.startsWith('{"v":1,"tolerations":[{')
        ? variables.added.substring(23).split('}]')[0].split('},{').map(fields, '{' + fields + '}')
        : variables.added.startsWith('{') && !variables.added.contains('"tolerations"') && !variables.added.contains('\\')
        ? [] : ['unknown']
    - name: provenCases
      expression: >-
        variables.casesWithinLimits.filter(c, [c.placement].all(p,
        p.tolerations.all(a, a.rule != 'Covered'
        || variables.tolerations.exists(t, {{ include "usher.cel.covers" (list "t" "a.toleration") }}))
        && p.tolerations.all(a, a.rule != 'First' || variables.tolerations.filter(t, t == a.toleration
        || t.effect in ['', 'NoExecute'] && (t.key == a.toleration.key || '' in [t.key, a.toleration.key])
        && (t.operator != 'Equal' || a.toleration.operator != 'Equal' || t.value == a.toleration.value)
        && !p.tolerations.exists(other, other.rule == 'First' && t == other.toleration))[?0] == optional.of(a.toleration))
        && variables.recorded.all(text, p.tolerations.exists(a, a.record == text))
        && p.nodeSelector.all(key, variables.nodeSelector[?key] == optional.of(p.nodeSelector[key]))
        && (!has(p.priorityClass) || variables.isTemplate || !variables.hasNoPriorityClass || variables.priorityClass == p.priorityClass
        || has(variables.pod.spec.schedulingGroup))
        && {{ include "usher.cel.isPlacedWithin" (list "p") }}))

    # A resource brings a fence only if its name is also a guarded taint's key.
    - name: isLeftAlone
      expression: >-
        !('kube-usher.io/added' in variables.annotations) && variables.casesOfItsLabels.exists(c,
        c.?isLeftAlone.orValue(false) && (sets.equivalent(c.resources, variables.resources)
        || !variables.resources.exists(signature, signature.contains('@'))))

  validations:
    # A finalizer can keep an object that Usher has withdrawn.
    - reason: Forbidden
      message: {{ include "usher.downMessage" "this namespace's NamespacePlacement is being deleted." }}
      expression: "!has(dyn(params).metadata.deletionTimestamp)"

    - reason: Forbidden
      message: {{ include "usher.downMessage" "this namespace's labels or annotations have changed since Usher last saw them." }}
      expression: >-
        (has(dyn(params).spec.namespace.keys)
        ? dyn(params).spec.namespace.keys.all(key,
        dyn(namespaceObject).metadata.labels[?key] == dyn(params).spec.namespace.labels[?key])
        : dyn(namespaceObject).metadata.labels == dyn(params).spec.namespace.labels)
        && (!has(dyn(params).spec.namespace.annotations) || {{ include "usher.cel.honouredAnnotations" . }}
        .all(key, dyn(namespaceObject).metadata.?annotations[?key] == dyn(params).spec.namespace.annotations[?key]))

    - reason: Forbidden
      message: {{ include "usher.downMessage" "only Usher can decide on a pod with these resources, claims, labels, runtime class, scheduler or choice of nodes." }}
      expression: variables.isTemplate || variables.isExempt || size(variables.casesOfItsKind) > 0

    - reason: Forbidden
      message: {{ include "usher.downMessage" "only Usher can decide on this pod's tolerations, node selector, affinity or priority class; `kubectl get namespaceplacement` shows what is allowed." }}
      expression: variables.isTemplate || variables.isExempt || size(variables.casesWithinLimits) > 0

    - reason: Forbidden
      message: {{ include "usher.downMessage" "this pod lacks the placement that Usher would give it." }}
      expression: variables.isTemplate || variables.isExempt || size(variables.provenCases) > 0

    # Its pods are checked one by one. What matters here is that Usher would store the template as it is.
    - reason: Forbidden
      message: {{ include "usher.downMessage" "this DaemonSet needs Usher to place its template." }}
      expression: >-
        !variables.isTemplate || variables.isExempt || variables.isLeftAlone
        || variables.provenCases.exists(c, !c.?isWaiver.orValue(false)
        && variables.annotations[?'kube-usher.io/pools'].orValue('') == c.placement.pools)
{{- end }}
