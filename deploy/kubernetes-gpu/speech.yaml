# One GPU for each replica. A rollout needs one more to be free.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: onset-speech
spec:
  template:
    spec:
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
      containers:
        - name: speech
          image: onset-cuda
          env:
            # A model runs one pass at a time, so give it a slot for each that should overlap.
            - name: ONSET_SLOTS
              value: "1"
          # The host also holds CUDA's libraries, and each model's weights while it loads.
          resources:
            requests:
              memory: 8Gi
            limits:
              memory: 8Gi
              nvidia.com/gpu: "1"
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: onset-speech
spec:
  # Not slot use: a slot that batches is always busy long before its batches are full. Whichever
  # of the GPU and the event loop fills first decides. See deploy/prometheus-adapter.yaml.
  metrics:
    - type: Pods
      pods:
        metric:
          name: onset_load
        target:
          type: AverageValue
          averageValue: 500m
    - type: Pods
      pods:
        metric:
          name: onset_loop_use
        target:
          type: AverageValue
          averageValue: 500m
