# Tolerations are spelt as in the grant: key=value:effect, with * for any value.
id: tolerations
order: 70
protects: A taint keeps out the tenants that it is meant to.
manual: >-
  Taint keys besides those of the pools, of Kubernetes itself and of [requested resources](tenants.md#extended-resources).
  Never the control plane's. It also refuses `nodeName`.
setBy:
  - {field: tolerations, type: "*NameList", doc: "lists the taint keys that pods may tolerate, besides their pools' and Kubernetes' own"}

reads:
  limitsTolerations: {flag: tolerations}
  allowedTaints: {text: tolerations}
  reservedTaints: {text: tolerations.reserved}
  tolerationsOfPools: {text: pools.tolerations, absent: no pool's taint may be tolerated}

variables:
  tolerations: $tolerationsOf(variables.spec)
  tolerations in pod-updates: $tolerationsOf(variables.spec).filter(t, !(t in variables.oldTolerations))
  oldTolerations: $tolerationsOf(oldObject.spec)
  poolTolerations: |
    $tolerationsOfPools.split(';').transformList(i, tolerations, tolerations != '' && i in variables.candidates, tolerations).join(',').split(',')
  addedTolerations: |
    variables.poolTolerations.transformList(i, t, t != '' && variables.poolTolerations.indexOf(t) == i && !(t in variables.tolerations), t)
  idleTolerations: variables.tolerations.filter(t, $forResource(t) && $forNone(t) && !$isGranted(t))
  plainlyTolerable: variables.spec.?tolerations.orValue([]).all(t, t.?key.orValue('') in $ordinaryTaints)

macros:
  tolerationsOf(spec): |
    $spec.?tolerations.orValue([]).map(t, string(t.?key.orValue('')) + '=' +
      (t.?operator.orValue('') in ['', 'Equal'] ? t.?value.orValue('') : '*') + ':' + t.?effect.orValue(''))
  keyOf(t): $t.split('=')[0]
  # Admission plugins add these to any pod.
  ordinaryTaints: "['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable', 'node.kubernetes.io/memory-pressure']"
  # The DaemonSet controller adds these too. They would let any other pod onto a cordoned node.
  daemonTaints: |
    ['node.kubernetes.io/disk-pressure', 'node.kubernetes.io/pid-pressure', 'node.kubernetes.io/unschedulable', 'node.kubernetes.io/network-unavailable']
  # Bulkhead requests these for a pod, and may take the request back and leave the toleration.
  ownResources: "[$podIP, $widePod, $ids]"
  amountsRequested(name): |
    variables.containers.map(c, string(c.?resources.?requests[?$name].orValue(c.?resources.?limits[?$name].orValue(''))))
      .filter(amount, amount != '')
  # Holds for what Kubernetes adds for an extended resource that the pod names.
  forResource(t): |
    $t.endsWith('=*:NoSchedule') && $keyOf($t).contains('/') && !$keyOf($t).contains('kubernetes.io/') &&
    ($keyOf($t) in $ownResources || $amountsRequested($keyOf($t)).size() > 0)
  # Holds if the pod asks for none of that resource. Its toleration would then open nodes that have none, too.
  forNone(t): |
    !($keyOf($t) in $ownResources) && $amountsRequested($keyOf($t)).all(amount, amount == '0')
  isReserved(t): $keyOf($t) in $reservedTaints.split(',')
  everyPoolToleration: "',' + $tolerationsOfPools.replace(';', ',')"
  isGranted(t): |
    $everyPoolToleration.contains(',' + $t.split(':')[0] + ':') || $everyPoolToleration.contains(',' + $keyOf($t) + '=*:') ||
    !($keyOf($t) in ['', $controlPlane]) && $listed($allowedTaints, $keyOf($t))
  # A pod that is on its node already gains nothing by tolerating NoSchedule.
  refusedTolerations: |
    variables.tolerations.filter(t, !($keyOf(t) in $ordinaryTaints || $isGranted(t) ||
      $keyOf(t) in $daemonTaints && ($byDaemonSetController || request.kind.kind == 'DaemonSet') ||
      $forResource(t) && ($nodeName != '' || ($forNone(t) ? variables.template : !$isReserved(t)))))
  # Kubelet does not mind a NoSchedule taint.
  skipsScheduler: |
    'nodeName ' + $nodeName + ' skips the scheduler; remove it, and use nodeSelector'
  isIdle(name): string($name) + '=*:NoSchedule' in variables.idleTolerations
  withoutIdle(containers, path, field, name): |
    $containers.orValue([]).transformList(i, c, c.?resources.?$field.orValue({}).exists(name, $isIdle(name)),
      $add($path + string(i) + '/resources/' + $name, c.resources.$field.transformMap(name, amount, !$isIdle(name), string(amount))))

defaults:
  # A request for 0 of an extended resource goes with its toleration, which Kubernetes would add again while it is there.
  # This comes first and works from the end, so that the pod's own positions stay true.
  - in: [pod-defaults]
    order: 10
    when: $limitsTolerations && !variables.plainlyTolerable && variables.idleTolerations.size() > 0
    patch: |
      variables.tolerations.transformList(i, unused, variables.tolerations[variables.tolerations.size() - 1 - i] in variables.idleTolerations,
        $remove('/spec/tolerations/' + string(variables.tolerations.size() - 1 - i))) +
      $withoutIdle(object.spec.?initContainers, '/spec/initContainers/', requests, 'requests') +
      $withoutIdle(object.spec.?initContainers, '/spec/initContainers/', limits, 'limits') +
      $withoutIdle(object.spec.?containers, '/spec/containers/', requests, 'requests') +
      $withoutIdle(object.spec.?containers, '/spec/containers/', limits, 'limits')
  # The tolerations of the pools that the pod gets or names, once each.
  - in: [pod-defaults, queued-job-defaults]
    order: 60
    when: $placeable && $tolerationsOfPools.contains('=') && variables.addedTolerations.size() > 0
    patch: |
      $ensure(variables.spec.?tolerations, $specPath + '/tolerations', []) +
      variables.addedTolerations.map(t, $add($specPath + '/tolerations/-', {
        'key': $keyOf(t),
        'operator': t.contains('=*') ? 'Exists' : 'Equal',
        'value': t.contains('=*') ? '' : t.split('=')[1].split(':')[0],
        'effect': t.split(':')[1]
      }))

checks:
  - in: [pods, workloads]
    order: 21
    unless: $nodeName == ''
    holds: $hasPools # which refuses it already
    message: $skipsScheduler
    fields: nodeName
  - in: [pods, pod-updates, workloads]
    unless: variables.plainlyTolerable
    holds: |
      [$refusedTolerations].all(refused, refused.size() == 0 ||
        request.kind.kind == 'Pod' && $ownedByPod && refused.all(t, $keyOf(t) in $daemonTaints) && $mayClusterWide('create') && !$isAdmin)
    message: |
      [$refusedTolerations].map(refused,
        'tolerating ' + refused.map(t, t.startsWith('=') ? 'every taint' : t.split(':')[0]).join(', ') + ' is not allowed' +
        (refused.exists(t, $forResource(t) && $isReserved(t)) ?
          ', since that taint keeps pods off a pool that is not yours. Kubernetes may add it for the resource of that name: ' +
            'remove the request, or ask an admin for a pool that tolerates it' :
          '; remove it. A pod may tolerate only the taints of its pools, which is added for it, and of the extended resources that it requests' +
            ($allowedTaints == '' ? '' : ', and ' + $allowedTaints.replace(',', ', '))))[0]
    fields: tolerations runtimeClassName
