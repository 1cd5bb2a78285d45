# Name your image below, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - speech.yaml
  - gateway.yaml
  # - pod-monitor.yaml
# components: [tls]
images:
  - name: onset
    newName: registry.example.com/onset
    newTag: 0.1.0
