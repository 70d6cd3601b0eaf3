# A base: an overlay names the image's registry and the namespace. See docs/containers.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - daemonset.yaml
  - service.yaml
images:
  - name: headrace
    newTag: 0.1.0
