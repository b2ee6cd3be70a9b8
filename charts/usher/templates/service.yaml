apiVersion: v1
kind: Service
metadata:
  {{- include "usher.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "usher.selectorLabels" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: admin
      port: 8080
      targetPort: admin
