# TLS on every port. It needs the Secret onset-tls, with tls.crt, tls.key and ca.crt as cert-manager
# writes them, for the name onset-speech and the gateway's public one.
# Nothing tells a pod that the Secret was renewed. Use `kubectl rollout restart`, or for each pod:
#   kubectl exec POD -- sh -c 'kill -HUP 1'
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment}
    path: deployments.yaml
  - target: {kind: Deployment, name: onset-speech}
    patch: |-
      - {op: add, path: /spec/template/spec/containers/0/startupProbe/httpGet/scheme, value: HTTPS}
  - target: {kind: Deployment, name: onset-gateway}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: ONSET_BACKEND_CA, value: /etc/onset/tls/ca.crt}
  - target: {kind: Service, name: onset-speech}
    patch: |-
      - {op: remove, path: /spec/ports/0/appProtocol}
  - target: {kind: PodMonitor}
    patch: |-
      - {op: add, path: /spec/podMetricsEndpoints/0/scheme, value: https}
      - op: add
        path: /spec/podMetricsEndpoints/0/tlsConfig
        value: {serverName: onset-speech, ca: {secret: {name: onset-tls, key: ca.crt}}}
