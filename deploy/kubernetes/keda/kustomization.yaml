# The same cluster, with workers that KEDA scales. See docs/how-to/deploy-on-kubernetes.md.
#
#   kubectl apply -k deploy/kubernetes/keda
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gradeq
resources: [../base, scaling.yaml]
