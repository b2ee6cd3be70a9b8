# A CA of your own in cert-manager, for the chart to request Usher's certificate from.
# With an issuer already in place you need none of this: name it in the chart's issuerRef.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: self-signed
  namespace: usher-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: webhook-ca
  namespace: usher-system
spec:
  isCA: true
  commonName: Webhook CA
  secretName: webhook-ca
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    # A renewed CA keeps its key, so the certificate in use stays trusted meanwhile.
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: webhook-ca
  namespace: usher-system
spec:
  ca:
    secretName: webhook-ca
