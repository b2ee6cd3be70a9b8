{{- define "usher.webhookMetadata" -}}
{{- $annotations := deepCopy (.Values.webhook.annotations | default dict) -}}
{{- if eq .Values.certificates.mode "certManager" -}}
{{- $certificate := printf "%s/%s" .Release.Namespace (include "usher.name" .) -}}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" $certificate -}}
{{- end -}}
name: {{ include "usher.name" . }}
labels:
  {{- include "usher.labels" . | nindent 2 }}
{{- with $annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/*
How the API server calls a route. Takes (list $ PATH).
caBundle is rendered only for the user's own Secret: otherwise each upgrade would reset it.
*/}}
{{- define "usher.call" -}}
{{- $path := last . -}}
{{- with first . -}}
admissionReviewVersions: [v1]
sideEffects: None
timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
clientConfig:
  {{- if .Values.webhook.url }}
  url: {{ print (trimSuffix "/" .Values.webhook.url) $path | quote }}
  {{- else }}
  service:
    name: {{ include "usher.name" . }}
    namespace: {{ .Release.Namespace | quote }}
    path: {{ $path }}
    port: 443
  {{- end }}
  {{- if eq .Values.certificates.mode "secret" }}
  caBundle: {{ include "usher.caBundle" . | b64enc }}
  {{- end }}
{{- end -}}
{{- end }}

{{- define "usher.outsideExemptNamespaces" -}}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ include "usher.exemptNamespaces" . }}
{{- end }}

{{/* No match condition here: the API server would convert every pod for it, which costs more than Usher does. */}}
{{- define "usher.podCreations" -}}
rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods]
    operations: [CREATE]
    scope: Namespaced
{{- end }}

{{/* Scaling, relabelling and finalizers must never wait for Usher. */}}
{{- define "usher.newTemplates" -}}
matchConditions:
  - name: pod-template-is-new
    expression: >-
      request.operation == 'CREATE' || (has(object.spec.jobTemplate)
      ? object.spec.jobTemplate.spec.template != oldObject.spec.jobTemplate.spec.template
      : object.spec.template != oldObject.spec.template)
{{- end }}
