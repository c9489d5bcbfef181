id: csi-drivers
order: 135
protects: No pod mounts someone else's share by giving a driver its address.
manual: >-
  Drivers of inline `csi` volumes, which pass Pod Security and need no claim. Under `existingVolumes: Forbidden`, an absent list
  allows [those for secrets and certificates](volumes.md#inline-volumes).
setBy:
  - {field: csiDrivers, type: "*NameList", doc: lists the drivers of inline CSI volumes}

reads:
  csiDrivers: {text: csi-drivers}

variables:
  plainlyDriverless: variables.volumes.all(v, !has(v.csi))

macros:
  refusedDrivers: variables.volumes.filter(v, has(v.csi) && !$listed($csiDrivers, v.csi.driver)).map(v, string(v.csi.driver))

checks:
  - in: [pods, workloads]
    unless: variables.plainlyDriverless
    holds: $refusedDrivers.size() == 0
    message: $notAllowed($csiDrivers, 'an inline volume of ' + $refusedDrivers.join(', '))
    fields: +csi
