# Values for the prometheus-adapter Helm chart, to which you must add prometheus.url. They give the
# autoscalers three measures of a replica, each from 0 to 1.
#
# A rate needs two samples, and the Prometheus chart scrapes once a minute. `irate` takes the last
# two, so the long window adds no delay.
rules:
  custom:
    # The share of the time that the slots of its busiest device spent working.
    - seriesQuery: onset_slots{namespace!="",pod!=""}
      resources: &of_a_pod
        overrides:
          namespace:
            resource: namespace
          pod:
            resource: pod
      name:
        as: onset_slot_use
      metricsQuery: >-
        max by (<<.GroupBy>>) (
          irate(onset_slots_busy_seconds_total{<<.LabelMatchers>>}[3m])
          / onset_slots{<<.LabelMatchers>>}
        )

    # The share that its listeners would need with full batches. Admission refuses turns above 0.7.
    - seriesQuery: onset_load_seconds_total{namespace!="",pod!=""}
      resources: *of_a_pod
      name:
        as: onset_load
      metricsQuery: max by (<<.GroupBy>>) (irate(onset_load_seconds_total{<<.LabelMatchers>>}[3m]))

    # The share of a core that its event loop used.
    - seriesQuery: onset_loop_busy_seconds_total{namespace!="",pod!=""}
      resources: *of_a_pod
      name:
        as: onset_loop_use
      metricsQuery: >-
        max by (<<.GroupBy>>) (irate(onset_loop_busy_seconds_total{<<.LabelMatchers>>}[3m]))
