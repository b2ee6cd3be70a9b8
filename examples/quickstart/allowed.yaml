# It says nothing of nodes. Usher adds the toleration and the node affinity.
apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: team-a
spec:
  containers:
    - {name: web, image: nginx}
