policy: sync # or upsert-only, which never deletes
txtOwnerId: my-cluster
txtPrefix: "%{record_type}-owner." # for a new registry: an existing one must keep its naming
provider:
  name: webhook
  webhook:
    image: {repository: registry.example.com/dnsbatch-webhook, tag: v1}
    args: [--provider=rfc2136, --server=ns1.example.com, --zone=example.com, "--health-listen=:8080"]
    securityContext: {runAsUser: 65532, runAsGroup: 65532}
    env:
      - name: ZONESYNC_TSIG_KEY
        valueFrom: {secretKeyRef: {name: dnsbatch-tsig, key: tsig.key}}
