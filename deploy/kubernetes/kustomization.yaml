# A gradeq cluster on Kubernetes. See docs/how-to/deploy-on-kubernetes.md.
#
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [base]
