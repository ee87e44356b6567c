# Prometheus alert rules for latlng. Name this file under rule_files, and scrape the admin port as the job "latlng".
groups:
  - name: latlng
    rules:
      - alert: LatlngDown
        expr: up{job="latlng"} == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: The server does not answer. If its log failed it has exited, and its last line says why.

      - alert: LatlngGeofenceLaneNearlyFull
        expr: >-
          latlng_lane_room_jobs{lane="geofence"} < (latlng_lane_jobs_pending + latlng_lane_jobs_leased) / 4
          or latlng_lane_jobs_dead_letter{lane="geofence"} > latlng_lane_dead_letter_limit * 0.8
        labels: { severity: page }
        annotations:
          summary: Writes that raise an event will soon be refused. Find the hook with QUEUE, then fix its receiver or PURGE.

      - alert: LatlngSubscriptionEventsSkipped
        expr: increase(latlng_subscription_events_skipped_total[5m]) > 0
        labels: { severity: page }
        annotations:
          summary: The subscription lane is full, and changes are going unreported.

      - alert: LatlngWritesRefused
        expr: latlng_writes_refused == 1
        labels: { severity: page }
        annotations:
          summary: "Writes are being refused: {{ $labels.reason }}. Fix the receiver or PURGE, or free some disk space."

      - alert: LatlngSubscriptionsOff
        expr: latlng_subscriptions > 0 and latlng_subscriptions_publishing == 0
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: Subscriptions exist, but get no events. Turn on enable_api_event_queue.

      - alert: LatlngReloadFailed
        expr: latlng_reload_failed == 1
        labels: { severity: ticket }
        annotations:
          summary: The last reload changed nothing, and the next start may fail. The server's log says what is wrong.

      - alert: LatlngEndpointDown
        expr: latlng_lane_endpoints_down > 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: An endpoint in the {{ $labels.lane }} lane accepts nothing. QUEUE says which, since when and why.

      - alert: LatlngDeliveryLate
        expr: latlng_webhook_oldest_pending_age_seconds > 900
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: A job has waited for over 15 minutes. QUEUE shows the last error, and whether its hook is paused.

      - alert: LatlngDeadLetters
        expr: increase(latlng_hook_dead_letter_total[15m]) > 0
        labels: { severity: ticket }
        annotations:
          summary: Jobs have run out of retries. JOBS STATUS exhausted lists them, and REDRIVE sends them again.

      - alert: LatlngAttemptsFailing
        expr: rate(latlng_lane_failure_total[5m]) > rate(latlng_lane_attempts_total[5m]) / 4
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Over a quarter of the attempts in the {{ $labels.lane }} lane fail.

      - alert: LatlngQueueNotReady
        expr: latlng_webhook_queue_ready == 0
        for: 5m
        labels: { severity: page }
        annotations:
          summary: The queue has not been loaded from the log, so deliveries may be stalled. Check the disk under webhook_queue_path.

      - alert: LatlngFenceErrors
        expr: increase(latlng_geofence_eval_errors_total[15m]) > 0
        labels: { severity: ticket }
        annotations:
          summary: A fence fails on some writes and misses their events. The server's log names it.

      - alert: LatlngCompactionFailing
        expr: increase(latlng_compaction_failures_total[30m]) > 0
        labels: { severity: ticket }
        annotations:
          summary: The log cannot be compacted and keeps growing. Check for free disk space.

      - alert: LatlngSlowSync
        expr: histogram_quantile(0.99, rate(latlng_aof_sync_duration_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Syncs take over 100 ms, and every write waits for one.

      - alert: LatlngSlowSubscribers
        expr: increase(latlng_slow_subscribers_total[15m]) > 0
        labels: { severity: ticket }
        annotations:
          summary: A subscriber fell behind and was disconnected, so it missed messages.

      - alert: LatlngClientsEvicted
        expr: increase(latlng_evicted_clients_total[15m]) > 0
        labels: { severity: ticket }
        annotations:
          summary: Connections were closed to keep within max_client_buffers. The server's log names them.

      - alert: LatlngConnectionsRefused
        expr: increase(latlng_connections_refused_total[5m]) > 0 or increase(latlng_http_connections_refused_total[5m]) > 0
        labels: { severity: ticket }
        annotations:
          summary: Clients are being turned away at max_connections or http_max_connections, which a low limit on open files lowers.

      - alert: LatlngNoLeader
        expr: max by (job, cluster_name) (latlng_cluster_leader) == 0
        for: 30s
        labels: { severity: page }
        annotations:
          summary: No node of cluster {{ $labels.cluster_name }} takes writes. A write's error and the nodes' logs say why.

      - alert: LatlngFollowerBehind
        expr: latlng_replication_lag_seconds > 10
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: A follower is too far behind to serve reads or take over. Check its link to NATS.
