# Names the pool oil-gpu. Bulkhead adds the pool's toleration, or refuses the pod if its tenant may not go there.
apiVersion: v1
kind: Pod
metadata: {name: training}
spec:
  nodeSelector: {pool: oil-gpu}
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: training
      image: localhost/probe:1
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
