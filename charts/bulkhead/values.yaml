# The image that `make image` built. Without one, neither the controller nor the agent is installed.
image: ""
# Names of Secrets in bulkhead-system, each as {name: NAME}.
imagePullSecrets: []

controller:
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  # None, so that installing preempts no pod.
  priorityClassName: ""

agent:
  enabled: true
