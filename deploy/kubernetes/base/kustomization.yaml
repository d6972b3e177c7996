apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gradeq

resources:
  - namespace.yaml
  - redis.yaml  # One pod. For failover, take it out, and put your own Redis's URL in the secret gradeq.
  - workers.yaml
  - dashboard.yaml

# Name the image that you built from deploy/Dockerfile and pushed.
images:
  - name: gradeq
    newName: gradeq
    newTag: local

configMapGenerator:
  - name: worker-config
    files: [worker.toml]
