# A workflow for a repository with Bulkhead's objects in cluster/, what bulkhead render wrote in rendered/, and a chart in
# chart/. Set the variable BULKHEAD_REPOSITORY to your copy of Bulkhead, as OWNER/NAME.
name: bulkhead
on: pull_request
permissions: {contents: read}
jobs:
  check:
    runs-on: ubuntu-latest
    defaults: {run: {shell: bash}} # which has pipefail
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with: {repository: "${{ vars.BULKHEAD_REPOSITORY }}", path: .bulkhead}
      - uses: actions/setup-go@v5
        with: {go-version-file: .bulkhead/go.mod, cache-dependency-path: .bulkhead/go.sum}
      - run: go -C .bulkhead install ./cmd/bulkhead
      - run: bulkhead check --config cluster/ -o github
      - run: bulkhead render cluster/ --output-dir rendered/ --verify
      - run: helm template web chart/ | bulkhead check --config cluster/ -n oil-dev -o github -
