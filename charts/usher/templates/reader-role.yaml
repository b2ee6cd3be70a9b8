{{- if .Values.readerRole.enabled -}}
# It has no pods or workloads, since their environment can hold secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "usher.name" . }}-reader
  labels:
    {{- include "usher.labels" . | nindent 4 }}
rules:
  {{- include "usher.readRules" . | nindent 2 }}
  # It says how many volumes a node can attach.
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [list]
  # The commands learn the exempt namespaces from it.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    verbs: [list]
{{- end }}
