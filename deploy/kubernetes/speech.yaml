# The replicas that run the voices.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: onset-speech
spec:
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  # Gives every gateway time to find a new replica before an old one leaves.
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: onset-speech
  template:
    metadata:
      labels:
        app.kubernetes.io/name: onset-speech
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      # Service links would set variables that begin with ONSET_.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # Longer than the preStop sleep and the drain together.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: onset-speech
      containers:
        - name: speech
          image: onset
          args: [serve]
          env:
            - name: ONSET_LOG_FORMAT
              value: json
            # One core is left for the event loop and the encoders.
            - name: ONSET_SLOTS
              value: "3"
          ports:
            - name: grpc
              containerPort: 50051
            - name: http
              containerPort: 8080
          # Equal requests and limits, in whole cores: a throttled slot stalls its listener.
          resources:
            requests:
              cpu: "4"
              memory: 2Gi
            limits:
              cpu: "4"
              memory: 2Gi
          # Ten minutes to download and prepare the voices.
          startupProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          lifecycle:
            # Keeps serving until everyone has heard that this pod is going.
            preStop:
              sleep:
                seconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: voices
              mountPath: /cache
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: voices
          emptyDir: {}
        - name: tmp
          emptyDir: {}
---
# Headless, so that its name resolves to every ready replica. A cluster IP would balance
# connections, and all of a client's turns share one.
apiVersion: v1
kind: Service
metadata:
  name: onset-speech
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: onset-speech
  ports:
    - name: grpc
      port: 50051
      appProtocol: kubernetes.io/h2c
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: onset-speech
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: onset-speech
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: onset-speech
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: onset-speech
  minReplicas: 2
  maxReplicas: 20
  metrics:
    # Defined in deploy/prometheus-adapter.yaml. Replicas begin to refuse turns near 0.7.
    - type: Pods
      pods:
        metric:
          name: onset_slot_use
        target:
          type: AverageValue
          averageValue: 500m
  behavior:
    scaleDown:
      policies:
        - type: Pods
          value: 1
          periodSeconds: 60
