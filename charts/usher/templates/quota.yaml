{{- if hasPrefix "system-" .Values.priorityClassName -}}
# Outside kube-system, GKE admits pods of a system class only where a quota names it.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "usher.metadata" . | nindent 2 }}
spec:
  hard:
    # Meant never to bind: the namespace may hold other critical pods.
    pods: 1M
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [{{ .Values.priorityClassName | quote }}]
{{- end }}
