{{- if eq .Values.certificates.mode "certManager" }}
{{- $name := include "usher.name" . }}
{{- $issuer := .Values.certificates.certManager.issuerRef }}
{{- $urlHost := include "usher.urlHost" . }}
{{- $urlHostIsAddress := regexMatch "^[0-9.]+$|:" $urlHost -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "usher.metadata" . | nindent 2 }}
spec:
  secretName: {{ include "usher.tlsSecret" . }}
  dnsNames:
    - {{ include "usher.serviceHost" . }}
    {{- if and $urlHost (not $urlHostIsAddress) }}
    - {{ $urlHost | quote }}
    {{- end }}
  {{- if $urlHostIsAddress }}
  ipAddresses: [{{ $urlHost | quote }}]
  {{- end }}
  usages: [digital signature, server auth]
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    {{- $issuer | default (dict "kind" "Issuer" "name" $name) | toYaml | nindent 4 }}
{{- if not $issuer }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "usher.metadata" . | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-issuer
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-issuer
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "usher.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: Usher CA
  secretName: {{ $name }}-issuer
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    # A renewed CA keeps its key, so the certificate in use stays trusted meanwhile.
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: {{ $name }}-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-self-signed
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "usher.labels" . | nindent 4 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
