# A cluster on Kubernetes. See docs/operators/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: muster
resources:
  - namespace.yaml
  - gateway.yaml
  - matchmaker.yaml
  - game-server.yaml
  - network-policy.yaml
images:
  - name: muster
    newName: registry.example.com/muster
    newTag: 0.2.0
# The map's name follows its contents, so a change replaces the pods one by one.
configMapGenerator:
  - name: muster
    files: [muster.toml]
