# The image that `make image` built. Without one, neither the controller nor the agent is installed.
image: ""
# Secrets in `bulkhead-system` to pull the image with, each as `{name: NAME}`. To drop those in use, an upgrade must say `[]`.
imagePullSecrets: null

controller:
  # How many pods it has. One leads, and the others stand by.
  replicas: 2
  # How many namespaces get a changed profile at a time, up to 64. 0 leaves it at 2. Raise it on a large control plane.
  rolloutWorkers: 0
  # Its requests and limits. On a large cluster, raise the memory: 10,000 namespaces with 150,000 pods take about 500 MiB.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  # The labels of the nodes that it may run on.
  nodeSelector: {kubernetes.io/os: linux}
  # The taints that it tolerates.
  tolerations: []
  # Its priority class. By default it has none, so that installing preempts no pod.
  priorityClassName: ""

agent:
  # `false` leaves the agent out. To add it to an installation that lacks it, an upgrade must say `true`.
  enabled: null
