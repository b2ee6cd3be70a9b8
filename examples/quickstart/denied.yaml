# With no key, this toleration would open every tainted node in the cluster.
apiVersion: v1
kind: Pod
metadata:
  name: anywhere
  namespace: team-a
spec:
  tolerations:
    - {operator: Exists}
  containers:
    - {name: anywhere, image: nginx}
