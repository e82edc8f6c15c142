# These are too slow for every change, or can fail without one.
name: weekly

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: govulncheck
            run: |
              go install golang.org/x/vuln/cmd/govulncheck@latest
              govulncheck ./...
              govulncheck -C examples/kubernetes ./...
          - name: fuzzers
            run: .ci/fuzz 5m
          - name: every test with the race detector
            run: go test -race ./... -timeout 1h
          - name: the planner on random inputs
            run: go test ./changeset -run HeldKeys -scenes 100000 -timeout 2h
          - name: the client under faults
            run: go test ./provider -run 'TestSimulation(OfManyCallers)?$' -seeds 2000 -timeout 2h
          - name: months of a reconciler
            run: go test ./provider/reconcile -run AMonthOfFaults -months 1000 -timeout 4h
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache-dependency-path: "**/go.sum"
      - run: ${{ matrix.run }}
      - name: Keep the inputs that a fuzzer failed on
        if: failure() && matrix.name == 'fuzzers'
        uses: actions/upload-artifact@v4
        with:
          name: fuzz-inputs
          path: "**/testdata/fuzz"
