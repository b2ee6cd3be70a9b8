# What `explain` was given.
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: shop}
spec: {template: {spec: {containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}}}
