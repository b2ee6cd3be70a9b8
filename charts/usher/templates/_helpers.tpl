{{/* The name of most objects, short enough for a Service. */}}
{{- define "usher.name" -}}
{{- $name := ternary .Release.Name (printf "%s-usher" .Release.Name) (contains "usher" .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "usher.selectorLabels" -}}
app.kubernetes.io/name: usher
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "usher.labels" -}}
{{ include "usher.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Ends with the labels, so that a caller can add its own. */}}
{{- define "usher.metadata" -}}
name: {{ include "usher.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "usher.labels" . | nindent 2 }}
{{- end }}

{{- define "usher.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* A JSON array. Usher's own namespace is in it, or Usher could never restart. */}}
{{- define "usher.exemptNamespaces" -}}
{{ concat (list "kube-system" "kube-node-lease" .Release.Namespace) .Values.exemptNamespaces | uniq | toJson }}
{{- end }}

{{/* A JSON array of those with a *, which no label selector can match. */}}
{{- define "usher.exemptPatterns" -}}
{{- $patterns := list -}}
{{- range .Values.exemptNamespaces -}}
{{- if contains "*" . -}}
{{- $patterns = append $patterns . -}}
{{- end -}}
{{- end -}}
{{ toJson $patterns }}
{{- end }}

{{/* The flags that the webhook and the audit share, as items of a list. */}}
{{- define "usher.decisionFlags" -}}
{{- range $index, $name := prepend .Values.exemptNamespaces .Release.Namespace | uniq }}
{{- if $index }}{{ "\n" }}{{ end -}}
- --exempt-namespace={{ $name }}
{{- end }}
{{- if .Values.namespaceAnnotations }}
- --namespace-annotations
{{- end }}
{{- range .Values.daemonSetControllers }}
- {{ printf "--daemon-set-controller=%s=%s/%s" .user .group .kind | quote }}
{{- end }}
{{- end }}

{{/* What every pod of the chart has, as fields of its spec. */}}
{{- define "usher.podSettings" -}}
enableServiceLinks: false
# The image's own numeric user applies, unless the platform assigns one.
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- range $field, $value := pick .Values "affinity" "nodeSelector" "tolerations" }}
{{- with $value }}
{{ $field }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "usher.containerSettings" -}}
image: {{ include "usher.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* The rules for reading all that a decision depends on. */}}
{{- define "usher.readRules" -}}
- apiGroups: [""]
  resources: [namespaces, nodes, persistentvolumes, limitranges]
  verbs: [get, list]
- apiGroups: [kube-usher.io]
  resources: [placementpools, placementpolicies]
  verbs: [get, list]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [get, list]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [get, list]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses]
  verbs: [get, list]
- apiGroups: [karpenter.sh]
  resources: [nodepools]
  verbs: [get, list]
{{- end }}

{{- define "usher.serviceHost" -}}
{{ include "usher.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "usher.urlHost" -}}
{{ (urlParse .Values.webhook.url).hostname }}
{{- end }}

{{/* The Secret that holds the serving certificate; empty where Usher issues its own. */}}
{{- define "usher.tlsSecret" -}}
{{- if eq .Values.certificates.mode "certManager" -}}
{{ include "usher.name" . }}-tls
{{- else if eq .Values.certificates.mode "secret" -}}
{{ .Values.certificates.secret.name }}
{{- end -}}
{{- end }}

{{/* The user's CA as PEM, whether it was given so or as base64. */}}
{{- define "usher.caBundle" -}}
{{- $given := .Values.certificates.secret.caBundle -}}
{{ ternary $given (b64dec $given) (contains "-----BEGIN" $given) }}
{{- end }}

{{/* Not empty if a new pod that Usher does not answer for is left to standby. */}}
{{- define "usher.failsOpen" -}}
{{- if and .Values.standby.enabled (eq .Values.standby.failurePolicy "Ignore") }}true{{ end -}}
{{- end }}

{{/* The API server's own denial, as a quoted string. Takes the reason. */}}
{{- define "usher.downMessage" -}}
{{ print "[usher-down] Usher is down or cannot be reached, and " . " Try again when it is back; an administrator can check with `usher status`." | quote }}
{{- end }}

{{/* The annotations of an object that an uninstall leaves. */}}
{{- define "usher.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Delete=false,Prune=false
{{- end }}
