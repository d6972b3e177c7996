# Each pool gets one worker for every targetValue jobs that run or could start. Those of paused runs do not
# count. These objects follow KEDA 2.16's schema, but KEDA has never run them.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: dashboard
spec:
  secretTargetRef:
    - {parameter: token, name: gradeq, key: GRADEQ_TOKEN}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: agent
spec:
  scaleTargetRef: {name: agent}
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: metrics-api
      metricType: AverageValue
      authenticationRef: {name: dashboard}
      metadata:
        url: http://dashboard.gradeq.svc:8080/metrics
        authMode: bearer
        format: prometheus
        valueLocation: gradeq_slots_needed{pool="agent"}
        targetValue: "128"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: grading
spec:
  scaleTargetRef: {name: grading}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: metrics-api
      metricType: AverageValue
      authenticationRef: {name: dashboard}
      metadata:
        url: http://dashboard.gradeq.svc:8080/metrics
        authMode: bearer
        format: prometheus
        valueLocation: gradeq_slots_needed{pool="grading"}
        targetValue: "128"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: verifier
spec:
  scaleTargetRef: {name: verifier}
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: metrics-api
      metricType: AverageValue
      authenticationRef: {name: dashboard}
      metadata:
        url: http://dashboard.gradeq.svc:8080/metrics
        authMode: bearer
        format: prometheus
        valueLocation: gradeq_slots_needed{pool="verifier"}
        targetValue: "128"
