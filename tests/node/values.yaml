image:
  repository: localhost/usher
  tag: test
  pullPolicy: Never

# Short enough to rotate during the run.
certificates:
  selfManaged:
    caLifetime: 90s
    leafLifetime: 30s

# The only node belongs to a pool.
tolerations:
  - {key: dedicated, value: team-a, effect: NoSchedule}
