{{- if .Values.podDisruptionBudget.enabled -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "usher.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # A replica that serves nothing must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "usher.selectorLabels" . | nindent 6 }}
{{- end }}
