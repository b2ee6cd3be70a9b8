{{- if eq .Values.certificates.mode "selfManaged" -}}
# Usher fills this in. With no data here, an upgrade leaves the CA alone and an uninstall removes it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "usher.name" . }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "usher.labels" . | nindent 4 }}
type: Opaque
{{- end }}
