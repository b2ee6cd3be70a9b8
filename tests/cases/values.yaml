# Each chart value: a setting for it, the text that it adds to the manifests (or, when false, takes
# away), and the other values that it needs.
image.repository: {value: example.com/u, shows: 'example.com/u:'}
image.tag: {value: v9, shows: 'kube-usher:v9'}
image.digest: {value: 'sha256:0000000000000000000000000000000000000000000000000000000000000000', shows: 'kube-usher@sha256:0'}
image.pullPolicy: {value: Always, shows: 'imagePullPolicy: Always'}
image.pullSecrets: {value: [pull], shows: imagePullSecrets}
replicas: {value: 5, shows: 'replicas: 5'}
exemptNamespaces: {value: [cni], shows: --exempt-namespace=cni}
namespaceAnnotations: {value: true, shows: --namespace-annotations}
port: {value: 9443, shows: '--listen=[::]:9443'}
adminPort: {value: 9090, shows: '--admin-listen=[::]:9090'}
hostNetwork: {value: true, shows: 'hostNetwork: true', with: {port: 9443}}
webhook.timeoutSeconds: {value: 7, shows: 'timeoutSeconds: 7'}
webhook.url: {value: 'https://127.0.0.1:9', shows: 'https://127.0.0.1:9/mutate'}
webhook.annotations: {value: {marked: here}, shows: 'marked: here'}
certificates.mode: {value: certManager, shows: cert-manager.io/inject-ca-from}
certificates.selfManaged.caLifetime: {value: 900h, shows: --ca-lifetime=900h}
certificates.selfManaged.leafLifetime: {value: 9h, shows: --leaf-lifetime=9h}
certificates.certManager.issuerRef:
  {value: {kind: ClusterIssuer, name: internal}, shows: 'name: internal', with: {certificates: {mode: certManager}}}
certificates.secret.name:
  value: other
  shows: 'secretName: other'
  with: &own {certificates: {mode: secret, secret: {name: own, caBundle: '-----BEGIN CERTIFICATE-----'}}}
certificates.secret.caBundle: {value: '-----BEGIN CERTIFICATE-----abc', shows: RS0tLS0tYWJj, with: *own}
clientCA.configMap: {value: callers, shows: --client-ca=}
clientCA.key: {value: roots.pem, shows: roots.pem, with: {clientCA: {configMap: callers}}}
log.format: {value: text, shows: --log-format=text}
log.level: {value: debug, shows: --log-level=debug}
shutdownDelaySeconds: {value: 9, shows: --shutdown-delay=9s}
resources: {value: {limits: {memory: 1Gi}}, shows: 'memory: 1Gi'}
priorityClassName: {value: high, shows: 'priorityClassName: high'}
nodeSelector: {value: {pool: system}, shows: 'pool: system'}
tolerations: {value: [{key: system}], shows: 'key: system'}
affinity: {value: {podAffinity: {}}, shows: podAffinity}
topologySpreadConstraints: {value: [{topologyKey: rack}], shows: 'topologyKey: rack'}
podLabels: {value: {marked: here}, shows: 'marked: here'}
podAnnotations: {value: {marked: here}, shows: 'marked: here'}
podDisruptionBudget.enabled: {value: false, shows: 'kind: PodDisruptionBudget'}
networkPolicy.enabled: {value: true, shows: 'kind: NetworkPolicy'}
networkPolicy.webhookFrom: {value: [{ipBlock: {cidr: 10.1.0.0/16}}], shows: 10.1.0.0/16, with: {networkPolicy: {enabled: true}}}
networkPolicy.adminFrom: {value: [{ipBlock: {cidr: 10.2.0.0/16}}], shows: 10.2.0.0/16, with: {networkPolicy: {enabled: true}}}
serviceMonitor.enabled: {value: true, shows: 'kind: ServiceMonitor'}
serviceMonitor.interval: {value: 77s, shows: 'interval: 77s', with: {serviceMonitor: {enabled: true}}}
serviceMonitor.labels: {value: {marked: here}, shows: 'marked: here', with: {serviceMonitor: {enabled: true}}}
alerts.enabled: {value: true, shows: 'kind: PrometheusRule'}
alerts.labels: {value: {marked: here}, shows: 'marked: here', with: {alerts: {enabled: true}}}
alerts.certificateExpirySeconds: {value: 4321, shows: < 4321, with: {alerts: {enabled: true}}}
dashboard.enabled: {value: true, shows: usher_decisions_total}
dashboard.labels: {value: {marked: here}, shows: 'marked: here', with: {dashboard: {enabled: true}}}
