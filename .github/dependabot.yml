version: 2
updates:
  # The nested modules use the root one in place, so they are updated together.
  - package-ecosystem: gomod
    directories: [/, /examples/kubernetes, /examples/interop, /examples/interop/kops, /examples/benchmarks]
    schedule:
      interval: weekly
    groups:
      go:
        patterns: ["*"]
        exclude-patterns: [sigs.k8s.io/external-dns, k8s.io/kops] # their releases may need a newer Go than CI has
  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: monthly
