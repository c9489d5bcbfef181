# Each hook runs the bulkhead that is on the PATH. See docs/check.md.
- id: bulkhead-check
  name: bulkhead check
  description: Says whether the cluster would accept these manifests
  entry: bulkhead check
  language: system
  files: \.(ya?ml|json)$
  require_serial: true # one run sees all files, so that they can refer to each other
- id: bulkhead-render
  name: bulkhead render --verify
  description: Fails if the committed output of bulkhead render is stale
  entry: bulkhead render --verify
  language: system
  files: \.(ya?ml|json)$
  pass_filenames: false
