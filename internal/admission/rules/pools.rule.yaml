# A pool is a list of labels, each as key=value. A pod is confined if its nodeSelector has all the labels of an allowed
# pool, or if every affinity term does, together with the nodeSelector, for each value of one of its In expressions.
id: pools
order: 50
protects: A tenant's pods run only on its own nodes.
manual: >-
  `nodeSelector`, required node affinity, `nodeName` and bindings, to the [pools](tenants.md#pools) of the Tenant or the selector.
  A pod that names none gets the default.

# The grant has ; between pools, and , between the items of one.
reads:
  hasPools: {flag: pools}
  poolNames: {text: pools}
  poolSelectors: {text: pools.selectors, absent: no pool is allowed}
  defaultSelectors: {text: pools.default, absent: every pod must name its pool}
  keysOfPools: {text: pools.keys}

variables:
  pools: $poolSelectors.split(';').map(pool, pool != '', pool.split(','))
  poolKeys: $keysOfPools.split(',')
  defaultPools: $defaultSelectors.split(';')

  # What the pod says about its nodes. The defaults' second pass leaves out their own, once a webhook has named another pool.
  nodeSelector: $writtenSelector
  nodeSelector in pod-defaults: |
    variables.redirected ? dyn($asMap(variables.otherLabels)) : $writtenSelector
  terms: $writtenTerms
  terms in pod-defaults: |
    variables.redirected ? variables.otherTerms : $writtenTerms
  ownTerms: $requiredTerms
  selected: $labelsOf(variables.nodeSelector)
  termsNamePool: variables.terms.exists(term, term.exists(expression, expression.key in variables.poolKeys))
  # Most pools have one label, which is found without taking the grant apart.
  plainlyConfined: |
    variables.nodeSelector.exists(key, value, (';' + $poolSelectors + ';').contains(';' + string(key) + '=' + value + ';'))
  selectorConfines: variables.plainlyConfined || $labelsConfine(variables.selected)
  confined: variables.selectorConfines || $termsConfine(variables.terms, variables.selected)

  # Where the pod can land, as positions in pools. Fitting are those that its nodeSelector does not contradict, say by its zone.
  fitting: |
    variables.pools.transformList(i, pool, variables.nodeSelector.size() == 0 ||
      pool.all(label, label in variables.selected || !(label.split('=')[0] in variables.nodeSelector)), i)
  # A helper that must run beside its owner follows it to whichever allowed pool has that node. Where wide pods are
  # counted, no pod may be offered both kinds of pool.
  fittingDefaults: |
    $ownedByPod && !$countsWidePods && variables.terms.exists(term, term.exists(e, e.key == 'kubernetes.io/hostname')) ? variables.fitting :
    variables.fitting.filter(i, variables.pools[i].join(',') in variables.defaultPools)
  wideEnough: |
    variables.poolIDs.size() == 0 ? [] :
    variables.exactPools.exists(i, i in variables.fitting) ? variables.exactPools.filter(i, i in variables.fitting) :
    variables.fitting.filter(i, variables.poolIDs[i] >= variables.askedIDs)
  fewestIDs: variables.wideEnough.map(i, variables.poolIDs[i]).min()
  # A pod that asks for more IDs than the defaults have is offered the narrowest pools that will do.
  offered: |
    variables.askedIDs <= 65536 ? variables.fittingDefaults :
    variables.wideEnough.exists(i, i in variables.fittingDefaults) ? variables.wideEnough.filter(i, i in variables.fittingDefaults) :
    variables.wideEnough.filter(i, variables.poolIDs[i] == variables.fewestIDs)
  getsDefault: |
    !variables.nodeSelector.exists(key, key in variables.poolKeys) && !variables.termsNamePool &&
    variables.offered.size() > 0 && !variables.confined
  candidates: |
    variables.template && variables.getsDefault ? variables.offered :
    variables.fitting.filter(i, variables.pools[i].all(label, label in variables.selected || variables.terms.exists(term,
      term.exists(e, e.operator == 'In' && e.?values.orValue([]).exists(value, label == e.key + '=' + value)))))

  addedPools: |
    variables.plainlyUnplaced ? variables.pools.filter(pool, pool.join(',') in variables.defaultPools) :
    $when(variables.getsDefault, variables.offered.map(i, variables.pools[i]))
  # What each resulting affinity term adds to one of the pod's own.
  additions: |
    (variables.addedPools.size() > 1 ? variables.addedPools : [[]]).map(pool,
      pool.map(label, dyn({'key': dyn(label.split('=')[0]), 'operator': dyn('In'), 'values': dyn([label.split('=')[1]])})) +
      $awayFromControlPlane +
      $awayFromOthersPools +
      $awayFromUnfitNodes)

macros:
  requiredTerms: variables.spec.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([])
  writtenSelector: variables.spec.?nodeSelector.orValue({})
  writtenTerms: $requiredTerms.map(term, term.?matchExpressions.orValue([]))
  labelsOf(selector): $selector.map(key, string(key) + '=' + $selector[key])
  asMap(labels): |
    $labels.transformMapEntry(i, label, {label.split('=')[0]: label.split('=')[1]})
  labelsConfine(labels): variables.pools.exists(pool, pool.all(label, label in $labels))
  termsConfine(terms, labels): |
    $terms.size() > 0 && $terms.all(term,
      term.exists(choice, choice.operator == 'In' && choice.?values.orValue([]).all(value,
        variables.pools.exists(pool, pool.all(label,
          label == choice.key + '=' + value || label in $labels ||
          term.exists(other, other.operator == 'In' && other.?values.orValue([]).all(v, label == other.key + '=' + v)))))))
  # Only while a pod is gated can an update change its nodes.
  choosesNodes: "true"
  choosesNodes in pod-updates: has(oldObject.spec.schedulingGates)
  allowedPools: |
    $poolNames == '' ? 'namespace ' + request.namespace + ' may use no pool; ask an admin for one' :
    'namespace ' + request.namespace + ' may use the pools ' + $poolNames.replace(';', ', ') +
      '. Set nodeSelector to ' + $poolSelectors.replace(';', ' or ')
  notTheScheduler: request.userInfo.username != 'system:kube-scheduler'

  specPath: "'/spec'"
  specPath in queued-job-defaults: "'/spec/template/spec'"
  requiredPath: $specPath + '/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution'
  # A term's expressions, as a patch can hold them.
  copyOf(term): |
    $term.map(e, dyn({'key': dyn(e.key), 'operator': dyn(e.operator), 'values': dyn(e.?values.orValue([]).map(v, string(v)))}))
  addedTerms: |
    {'nodeSelectorTerms': variables.additions.map(a, {'matchExpressions': a})}
  # An element for each resulting term: CEL has lists.range only from Kubernetes 1.35.
  positions: variables.additions.map(a, variables.ownTerms.map(t, 'x').join('')).join('').split('')
  # Kueue picks a Job's nodes by its template, before there is a pod, so such a template gets the defaults itself. It cannot
  # change, so applying its manifest again must not undo one, as it would in a field that it sets.
  placeable: "true"
  placeable in queued-job-defaults: |
    !has(variables.spec.nodeSelector) && !has(variables.spec.affinity) && !has(variables.spec.tolerations)

defaults:
  # One pool goes into nodeSelector. Each operation costs the API server a conversion, so an absent field is added whole.
  - in: [pod-defaults, queued-job-defaults]
    order: 40
    when: $placeable && variables.addedPools.size() == 1
    patch: |
      has(variables.spec.nodeSelector) ?
        variables.addedPools[0].map(label, $add($specPath + '/nodeSelector/' + jsonpatch.escapeKey(label.split('=')[0]), label.split('=')[1])) :
        [$add($specPath + '/nodeSelector', $asMap(variables.addedPools[0]))]
  # Several become affinity terms. Term i of the result is the pod's term i % n, copied with its matchFields, and addition i / n.
  - in: [pod-defaults, queued-job-defaults]
    order: 41
    when: $placeable && variables.additions[0].size() > 0
    patch: |
      variables.ownTerms.size() == 0 ?
        (has(variables.spec.affinity) ?
          $ensure(variables.spec.affinity.?nodeAffinity, $specPath + '/affinity/nodeAffinity', {}) + [$add($requiredPath, $addedTerms)] :
          [$add($specPath + '/affinity', {'nodeAffinity': {'requiredDuringSchedulingIgnoredDuringExecution': $addedTerms}})]) :
        $positions.transformList(i, x, i >= variables.ownTerms.size(), JSONPatch{op: 'copy',
          from: $requiredPath + '/nodeSelectorTerms/' + string(i % variables.ownTerms.size()), path: $requiredPath + '/nodeSelectorTerms/-'}) +
        $positions.transformList(i, x, $add($requiredPath + '/nodeSelectorTerms/' + string(i) + '/matchExpressions',
          $copyOf(variables.terms[i % variables.ownTerms.size()]) + variables.additions[i / variables.ownTerms.size()]))

checks:
  - in: [pods, workloads]
    order: 20
    unless: $nodeName == ''
    holds: "false"
    message: |
      'nodeName ' + $nodeName + ' skips the scheduler; remove it: ' + $allowedPools
    fields: nodeName
  - in: [pods, pod-updates, workloads]
    unless: variables.plainlyConfined
    holds: |
      !$choosesNodes || variables.confined || variables.template && variables.getsDefault
    message: |
      (variables.termsNamePool ? 'not every node affinity term stays within an allowed pool: ' :
        variables.selected.size() > 0 ? 'nodeSelector ' + variables.selected.join(',') + ' is not an allowed pool: ' :
        'the pod names no pool and has no default: ') + $allowedPools
    fields: nodeSelector affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution
  # Its controller picks nodes by the template, before any default, and replaces the affinity terms of its pods.
  - in: [workloads]
    order: 900
    holds: request.kind.kind != 'DaemonSet' || variables.selectorConfines
    message: |
      'a DaemonSet must name its pool by nodeSelector: ' + $allowedPools
    fields: nodeSelector affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution
  - in: [workload-warnings]
    unless: request.kind.kind != 'Job' || !object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue()
    holds: |
      !variables.getsDefault
    message: |
      'Kueue picks nodes by the template, which names no pool, so its pods may never be scheduled: ' + $allowedPools
    fields: nodeSelector affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution
  # A manifest of the kind Binding goes to the resource bindings, and a GitOps tool would send it with an admin's rights.
  - in: [bindings]
    always: true
    holds: $mayClusterWide('create') && (request.resource.resource == 'pods' || !$isAdmin)
    message: |
      'only a scheduler with cluster-wide rights may bind a pod to a node; choose nodes by nodeSelector instead'
