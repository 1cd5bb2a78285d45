groups:
  - name: onset
    rules:
      - alert: OnsetFirstAudioIsSlow
        expr: histogram_quantile(0.99, sum by (voice, le) (rate(onset_first_audio_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "First audio for {{ $labels.voice }} is over 250 ms at p99"
          description: If queue wait has risen with it, add slots or replicas.

      - alert: OnsetListenersHearGaps
        expr: sum by (voice) (increase(onset_gaps_total[5m])) > 0
        labels:
          severity: critical
        annotations:
          summary: "Audio for {{ $labels.voice }} came too late for a listener"
          description: Admission should prevent this. Look for a CPU limit or a busy neighbor.
