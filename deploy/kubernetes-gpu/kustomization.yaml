# Name your `cuda` image below, and the gateway's in ../kubernetes/kustomization.yaml, then:
#   kubectl apply -k deploy/kubernetes-gpu
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../kubernetes
patches:
  - path: speech.yaml
images:
  - name: onset-cuda
    newName: registry.example.com/onset
    newTag: 0.1.0-cuda
