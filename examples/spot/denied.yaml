# Opting in works only where a policy offers the pool.
apiVersion: v1
kind: Pod
metadata:
  name: ledger
  namespace: payments
spec:
  tolerations:
    - {key: capacity, value: spot, effect: NoSchedule}
  containers:
    - {name: ledger, image: nginx}
