# Every pod on these nodes runs under gVisor.
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPool
metadata:
  name: sandbox
spec:
  taints:
    - {key: sandbox, value: gvisor, effect: NoSchedule}
  nodeSelector:
    matchLabels: {sandbox: gvisor}
  requires:
    runtimeClassName: gvisor
---
apiVersion: kube-usher.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: ci
spec:
  match:
    namespaces: [ci]
  pools:
    - name: sandbox
---
# The classes, the namespace and the nodes below stand for your own.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: gvisor
handler: runsc
overhead:
  podFixed: {cpu: 100m, memory: 50Mi}
scheduling:
  nodeSelector: {sandbox: gvisor}
  tolerations:
    - {key: sandbox, value: gvisor, effect: NoSchedule}
---
apiVersion: v1
kind: Namespace
metadata:
  name: ci
---
apiVersion: v1
kind: Node
metadata:
  name: sandbox-1
  labels: {sandbox: gvisor}
spec:
  taints:
    - {key: sandbox, value: gvisor, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: general-1
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: runc
handler: runc
