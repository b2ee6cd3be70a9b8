apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "usher.webhookMetadata" . | nindent 2 }}
webhooks:
  - name: pods.kube-usher.io
    failurePolicy: Fail
    # A later webhook may add a GPU, which changes the pool.
    reinvocationPolicy: IfNeeded
    {{- include "usher.podCreations" . | nindent 4 }}
    {{- include "usher.outsideExemptNamespaces" . | nindent 4 }}
    {{- include "usher.call" (list . "/mutate") | nindent 4 }}

  # Fails open: the DaemonSet's pods are still validated one by one.
  - name: daemonsets.kube-usher.io
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [daemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    {{- include "usher.newTemplates" . | nindent 4 }}
    {{- include "usher.outsideExemptNamespaces" . | nindent 4 }}
    {{- include "usher.call" (list . "/mutate") | nindent 4 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "usher.webhookMetadata" . | nindent 2 }}
webhooks:
  - name: pods.kube-usher.io
    failurePolicy: Fail
    {{- include "usher.podCreations" . | nindent 4 }}
    {{- include "usher.outsideExemptNamespaces" . | nindent 4 }}
    {{- include "usher.call" (list . "/validate") | nindent 4 }}

  # Tolerations are all that an update can widen, so no other update depends on Usher.
  - name: pod-updates.kube-usher.io
    failurePolicy: Fail
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [UPDATE]
        scope: Namespaced
    matchConditions:
      - name: tolerations-changed
        expression: >-
          (has(object.spec.tolerations) ? object.spec.tolerations : [])
          != (has(oldObject.spec.tolerations) ? oldObject.spec.tolerations : [])
    {{- include "usher.outsideExemptNamespaces" . | nindent 4 }}
    {{- include "usher.call" (list . "/validate") | nindent 4 }}

  # Fails open: it only warns.
  - name: workloads.kube-usher.io
    failurePolicy: Ignore
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [daemonsets, deployments, replicasets, statefulsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [cronjobs, jobs]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [replicationcontrollers]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    {{- include "usher.newTemplates" . | nindent 4 }}
    {{- include "usher.outsideExemptNamespaces" . | nindent 4 }}
    {{- include "usher.call" (list . "/validate") | nindent 4 }}

  # Fails open, so that a policy can be fixed in an outage. The CRDs' own rules still hold.
  - name: policies.kube-usher.io
    failurePolicy: Ignore
    rules:
      - apiGroups: [kube-usher.io]
        apiVersions: [v1alpha1]
        resources: [placementpools]
        operations: [CREATE, UPDATE, DELETE]
        scope: Cluster
      - apiGroups: [kube-usher.io]
        apiVersions: [v1alpha1]
        resources: [placementpolicies]
        operations: [CREATE, UPDATE]
        scope: Cluster
    matchConditions:
      - name: not-only-metadata
        expression: >-
          request.operation != 'UPDATE' || !has(object.spec) || !has(oldObject.spec)
          || object.spec != oldObject.spec
    {{- include "usher.call" (list . "/validate") | nindent 4 }}
