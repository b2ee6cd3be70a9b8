image:
    # A released chart names its own image here. With the chart of a checkout, name the one that you have built.

  repository: kube-usher
  # Empty: the chart's appVersion.
  tag: ""
  # Such as sha256:0123...; wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# While no replica is ready, some pods cannot start. Keep two or more.
replicas: 2

# Namespaces that Usher leaves alone, besides kube-system, kube-node-lease and its own.
# List whatever Usher needs in order to start: network plugin, node autoscaler, cert-manager.
# In a name, * matches any characters, as in openshift-*. Such a pattern slows every pod creation a little.
exemptNamespaces: []

# Also honour the namespace annotations of PodTolerationRestriction and PodNodeSelector.
namespaceAnnotations: false

# DaemonSet controllers besides Kubernetes' own. A pod counts as a DaemonSet's only if that user sends it
# and its controlling owner has that group and kind. For OpenKruise:
#   - {user: "system:serviceaccount:kruise-system:kruise-manager", group: apps.kruise.io, kind: DaemonSet}
daemonSetControllers: []

# A tenant may not change its namespace's labels so as to gain a pool or leave a policy. List here the keys of
# labels that another tool guards instead, as Capsule does capsule.clastix.io/tenant.
delegatedLabels: []

# The webhook's HTTPS port. A private GKE control plane reaches only 443 and 10250.
port: 10250
# Plain HTTP: /livez, /readyz and /metrics.
adminPort: 8080
# For a control plane that cannot reach pod addresses, such as EKS with an overlay network.
# Needs another `port`, since 10250 is the kubelet's, and a node for each replica.
hostNetwork: false

webhook:
  # How long the API server waits for each call, but for those that standby.timeoutSeconds times.
  timeoutSeconds: 10
  # For an Usher that runs outside the cluster, such as https://127.0.0.1:9443.
  # The API server then calls this address in place of the Service.
  url: ""
  # Added to both webhook configurations.
  annotations: {}
  # Usher acts only in the namespaces that this selects, and no pool is guarded from the others.
  # A tenant cannot relabel its namespace out of it. Empty: all.
  namespaceSelector: {}
  # More custom resources whose pod specs get warnings when they are applied, besides the common ones.
  # Such as {group: example.com, resources: [trainers]}.
  customWorkloads: []

# While Usher is down, the API server admits the pods that it can prove right, and denies the rest.
standby:
  # Off: only exempt namespaces can start pods while Usher is down.
  enabled: true
  # The API server also places pods. Needs MutatingAdmissionPolicy, and slows every pod creation.
  place: false
  # How long a new pod waits for /mutate before the API server goes on without Usher.
  # If Usher hangs, a pod waits up to twice this.
  timeoutSeconds: 2
  # Fail puts standby in place while new pods still fail closed, for an upgrade in two steps.
  failurePolicy: Ignore

certificates:
  # selfManaged: Usher keeps a CA in a Secret, and fills in caBundle itself.
  # certManager: cert-manager issues the certificate and injects the CA.
  # secret:      you supply both.
  mode: selfManaged
  selfManaged:
    # A whole number of s, m or h, at least 10s. Each is renewed when a third is left.
    caLifetime: 87600h
    leafLifetime: 720h
  certManager:
    # Such as {kind: ClusterIssuer, name: internal}; the issuer must fill in ca.crt.
    # Empty: the chart makes a CA of its own.
    issuerRef: {}
  secret:
    # A kubernetes.io/tls Secret in the release's namespace, valid for SERVICE.NAMESPACE.svc.
    name: ""
    # The certificate of the CA that signed it, as PEM (use --set-file) or base64 of PEM.
    caBundle: ""

# Answer only callers whose client certificate this CA signed. API servers send none unless
# their admission configuration says so, and without one every call fails.
clientCA:
  # A ConfigMap in the release's namespace. Empty: any caller is answered.
  configMap: ""
  key: ca.crt

log:
  # text or json
  format: json
  # error, warn, info or debug
  level: info

# How long a stopping replica keeps serving, so that the Service drops it first.
shutdownDelaySeconds: 5

# docs/performance.md has the measurements behind these. No CPU limit: throttling Usher would slow
# every pod creation.
resources:
  requests:
    cpu: 100m
    memory: 64Mi
  limits:
    memory: 256Mi

# A system-* class comes with the ResourceQuota that GKE requires for it.
priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
# Usher does not place itself. Where every node is tainted, tolerate a pool here.
tolerations: []
affinity: {}
# Empty: a soft spread over nodes.
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}

podDisruptionBudget:
  # Lets a drain take one replica at a time.
  enabled: true

networkPolicy:
  # Limits who can reach Usher. Outgoing traffic stays open.
  enabled: false
  # Peers that may call the webhook, such as the control plane's ipBlock. Empty: anyone.
  webhookFrom: []
  # Peers that may read the admin port. Empty: anyone.
  adminFrom:
    - namespaceSelector: {}

# A CronJob that writes the findings of `usher audit` as OpenReports. Install those CRDs yourself.
audit:
  enabled: false
  schedule: "17 * * * *"
  # It holds every pod in memory: docs/performance.md has the figures.
  resources:
    requests:
      cpu: 100m
      memory: 128Mi
    limits:
      memory: 1Gi

# A ClusterRole for people who may see pools, policies and nodes, so that `usher explain` tells them more.
# The chart binds it to nobody.
readerRole:
  enabled: false

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  # Whatever your Prometheus selects ServiceMonitors by.
  labels: {}

# A PrometheusRule. It expects the job and namespace labels that the ServiceMonitor gives.
alerts:
  enabled: false
  # Whatever your Prometheus selects rules by.
  labels: {}
  # Keep this under a third of the certificate's lifetime, or the alert fires before each renewal.
  certificateExpirySeconds: 604800

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
