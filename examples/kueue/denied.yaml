# A flavor cannot grant a pool that the policy does not list.
apiVersion: batch/v1
kind: Job
metadata:
  name: overflow
  namespace: batch
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {team: billing}
      tolerations:
        - {key: dedicated, value: billing, effect: NoSchedule}
      containers:
        - {name: overflow, image: busybox}
