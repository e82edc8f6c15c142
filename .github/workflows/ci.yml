# Each job is one step of .ci/run.
name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  step:
    name: ${{ matrix.step }}
    runs-on: ubuntu-latest
    # The tests expect Debian's servers, which no AppArmor profile confines here.
    container: golang:1.26-bookworm
    timeout-minutes: 25
    strategy:
      fail-fast: false
      matrix:
        step: [format, lint, test, race, try-install, cross-build, kubernetes, benchmarks, interop, kops]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install micromamba's unpacker, and trust the checkout
        run: |
          apt-get update -qq && apt-get install -y -qq bzip2
          git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run install "$STEP"
        env:
          STEP: ${{ matrix.step }}
