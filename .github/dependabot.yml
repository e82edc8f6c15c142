version: 2
updates:
  # The nested modules use the root one in place, so they are updated together.
  - package-ecosystem: gomod
    directories: [/, /examples/kubernetes, /examples/interop, /examples/benchmarks]
    schedule:
      interval: weekly
    groups:
      go:
        patterns: ["*"]
  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: monthly
