version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoinits
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocognit:
      min-complexity: 15
    govet:
      enable: [shadow]
    misspell:
      locale: ""
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: backends and reconcile -> provider -> changeset.
    depguard:
      rules:
        changeset:
          files: ["**/changeset/**", "!$test"]
          deny:
            - {pkg: github.com/dnsbatch/dnsbatch/provider, desc: changeset is the bottom layer}
            - {pkg: github.com/dnsbatch/dnsbatch/route53, desc: changeset is the bottom layer}
            - {pkg: github.com/dnsbatch/dnsbatch/rfc2136, desc: changeset is the bottom layer}
            - {pkg: github.com/aws, desc: only route53 links the AWS SDK}
        provider:
          files: ["**/provider/**", "!$test"]
          deny:
            - {pkg: github.com/dnsbatch/dnsbatch/route53, desc: provider knows no backend}
            - {pkg: github.com/dnsbatch/dnsbatch/rfc2136, desc: provider knows no backend}
            - {pkg: github.com/aws, desc: only route53 links the AWS SDK}
            - {pkg: github.com/stretchr/testify, desc: users of providertest choose their own assertions}
        rfc2136:
          files: ["**/rfc2136/**", "!$test"]
          deny:
            - {pkg: github.com/dnsbatch/dnsbatch/route53, desc: backends do not know each other}
            - {pkg: github.com/aws, desc: only route53 links the AWS SDK}
        route53:
          files: ["**/route53/**", "!$test"]
          deny:
            - {pkg: github.com/dnsbatch/dnsbatch/rfc2136, desc: backends do not know each other}
        servers:
          files: ["**/clouddnstest/**", "**/route53test/**", "**/rfc2136test/**", "!$test"]
          deny:
            - {pkg: github.com/dnsbatch/dnsbatch/changeset, desc: a test server must not share the mistakes of what it checks}
            - {pkg: github.com/dnsbatch/dnsbatch/provider, desc: a test server must not share the mistakes of what it checks}
            - {pkg: testing, desc: ordinary programs start these servers too}
            - {pkg: github.com/stretchr/testify, desc: ordinary programs start these servers too}
        prometheus:
          files: ["!**/provider/metrics/**", "!**/examples/**"]
          deny:
            - {pkg: github.com/prometheus, desc: only metrics links it}
        everywhere:
          deny:
            - {pkg: unsafe, desc: the code stays plain}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
