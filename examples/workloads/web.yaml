# Names no pool, so its pods get the tenant's default. The securityContext is what Pod Security's restricted level asks.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: web
          image: localhost/probe:1
          args: [serve, "8080"]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
