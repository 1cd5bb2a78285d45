# Values for the prometheus-adapter Helm chart. They give the autoscaler onset_slot_use: the share
# of the last minute that a replica's slots spent working, from 0 to 1.
rules:
  custom:
    - seriesQuery: onset_slots{namespace!="",pod!=""}
      resources:
        overrides:
          namespace:
            resource: namespace
          pod:
            resource: pod
      name:
        as: onset_slot_use
      # A replica is as busy as its busiest device.
      metricsQuery: >-
        max by (<<.GroupBy>>) (
          rate(onset_slots_busy_seconds_total{<<.LabelMatchers>>}[1m])
          / onset_slots{<<.LabelMatchers>>}
        )
