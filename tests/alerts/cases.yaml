# Each case lists all the alerts that fire in it.
rule_files: [rules.yaml]
tests:
  - name: healthy
    interval: 1m
    input_series:
      - {series: 'usher_ready{job="usher", namespace="usher-system", pod="a"}', values: 1x30}
      - {series: 'usher_ready{job="usher", namespace="usher-system", pod="b"}', values: 1x30}
      - {series: 'usher_standby_ready{job="usher", namespace="usher-system"}', values: 1x30}
      - {series: 'usher_standby_leader{job="usher", namespace="usher-system"}', values: 1x30}
      - {series: 'usher_standby_reachable{job="usher", namespace="usher-system"}', values: 1x30}
      - {series: 'usher_standby_namespaces{job="usher", namespace="usher-system", state="published"}', values: 9x30}
      - {series: 'usher_standby_namespaces{job="usher", namespace="usher-system", state="unpublished"}', values: 0x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="usher", namespace="usher-system", certificate="serving"}', values: 99999999x30}
      - {series: 'usher_watch_staleness_seconds{job="usher", namespace="usher-system", resource="nodes"}', values: 0x30}
      - {series: 'usher_unreadable_objects{job="usher", namespace="usher-system"}', values: 0x30}
      - {series: 'usher_rejected_requests_total{job="usher", namespace="usher-system", reason="overloaded"}', values: 7x30}
      - {series: 'usher_review_duration_seconds_bucket{job="usher", namespace="usher-system", webhook="mutate", le="0.1"}', values: 0+100x30}
      - {series: 'usher_review_duration_seconds_bucket{job="usher", namespace="usher-system", webhook="mutate", le="1"}', values: 0+100x30}
      - {series: 'usher_review_duration_seconds_bucket{job="usher", namespace="usher-system", webhook="mutate", le="+Inf"}', values: 0+100x30}
      - {series: 'apiserver_admission_webhook_rejection_count{name="pods.kube-usher.io", error_type="no_error"}', values: 0+1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: []
  - name: down
    interval: 1m
    input_series:
      - {series: 'usher_ready{job="usher", namespace="usher-system", pod="a"}', values: 0x30}
      - {series: 'usher_ready{job="usher", namespace="usher-system", pod="b"}', values: 0x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="UsherDown"}', value: 1}
          - {labels: '{alertname="UsherStandbyNotReady"}', value: 1}
  - name: one replica of two
    interval: 1m
    input_series:
      - {series: 'usher_ready{job="usher", namespace="usher-system", pod="a"}', values: 1x30}
      - {series: 'usher_ready{job="usher", namespace="usher-system", pod="b"}', values: 0x30}
      - {series: 'usher_standby_ready{job="usher", namespace="usher-system"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="UsherReplicasMissing"}', value: 1}
  - name: up and unwell
    interval: 1m
    input_series:
      - {series: 'usher_ready{job="usher", namespace="usher-system", pod="a"}', values: 1x30}
      - {series: 'usher_ready{job="usher", namespace="usher-system", pod="b"}', values: 1x30}
      - {series: 'usher_standby_ready{job="usher", namespace="usher-system"}', values: 1x30}
      - {series: 'usher_standby_leader{job="usher", namespace="usher-system"}', values: 1x30}
      - {series: 'usher_standby_reachable{job="usher", namespace="usher-system"}', values: 0x30}
      - {series: 'usher_standby_namespaces{job="usher", namespace="usher-system", state="published"}', values: 9x30}
      - {series: 'usher_standby_namespaces{job="usher", namespace="usher-system", state="unpublished"}', values: 1x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="usher", namespace="usher-system", certificate="serving"}', values: 3600x30}
      - {series: 'usher_watch_staleness_seconds{job="usher", namespace="usher-system", resource="nodes"}', values: 0+60x30}
      - {series: 'usher_unreadable_objects{job="usher", namespace="usher-system"}', values: 1x30}
      - {series: 'usher_rejected_requests_total{job="usher", namespace="usher-system", reason="overloaded"}', values: 0+5x30}
      - {series: 'usher_review_duration_seconds_bucket{job="usher", namespace="usher-system", webhook="mutate", le="0.1"}', values: 0+50x30}
      - {series: 'usher_review_duration_seconds_bucket{job="usher", namespace="usher-system", webhook="mutate", le="1"}', values: 0+100x30}
      - {series: 'usher_review_duration_seconds_bucket{job="usher", namespace="usher-system", webhook="mutate", le="+Inf"}', values: 0+100x30}
      - {series: 'apiserver_admission_webhook_rejection_count{name="pods.kube-usher.io", error_type="calling_webhook_error"}', values: 0+1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="UsherUnreachable"}', value: 1}
          - {labels: '{alertname="UsherProbeFailing"}', value: 1}
          - {labels: '{alertname="UsherNamespacesUnpublished"}', value: 1}
          - {labels: '{alertname="UsherCertificateExpiring"}', value: 1}
          - {labels: '{alertname="UsherWatchStale"}', value: 1}
          - {labels: '{alertname="UsherUnreadableObjects"}', value: 1}
          - {labels: '{alertname="UsherRejectingRequests"}', value: 1}
          - {labels: '{alertname="UsherSlow"}', value: 1}
