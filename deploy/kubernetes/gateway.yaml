# WebSocket and HTTP. Apart from the replicas, so that a socket outlives any one of them.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: onset-gateway
spec:
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  # Spaces out the reconnections that a rollout causes.
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: onset-gateway
  template:
    metadata:
      labels:
        app.kubernetes.io/name: onset-gateway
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
              app.kubernetes.io/name: onset-gateway
      containers:
        - name: gateway
          image: onset
          args: [gateway, --backend, "onset-speech:50051"]
          env:
            - name: ONSET_LOG_FORMAT
              value: json
          ports:
            - name: http
              containerPort: 8080
          # A gateway is one event loop, so it has no use for a second core.
          resources:
            requests:
              cpu: "1"
              memory: 512Mi
            limits:
              memory: 512Mi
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
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: onset-gateway
spec:
  selector:
    app.kubernetes.io/name: onset-gateway
  ports:
    - name: http
      port: 8080
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: onset-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: onset-gateway
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: onset-gateway
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: onset-gateway
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 50
