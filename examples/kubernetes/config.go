package main

import (
	"errors"
	"flag"
	"slices"
	"strings"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/txtregistry"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/route53"
)

// config holds the flags. No secret is a flag, as anyone who can see the Pod
// can see those.
type config struct {
	backend             string
	zones, domains      []string
	visibility, project string
	zonePeriod          time.Duration
	server, keyFile     string

	policy  changeset.Policy
	options reconcile.Options
	rules   tenantRules

	leaseNamespace          string
	metricsAddr, healthAddr string
	consentPort             int
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}

func parseFlags(flags *flag.FlagSet, args []string) (config, error) {
	var cfg config
	flags.StringVar(&cfg.policy.Owner, "owner", "", "the `ID` that marks this cluster's records; no other writer may use it (default: the UID of the namespace kube-system)")
	flags.BoolVar(&cfg.policy.Share, "share", false, "serve each name together with other clusters that share it")
	flags.StringVar(&cfg.backend, "provider", "", "route53, rfc2136 or clouddns (required)")
	flags.StringVar(&cfg.backend, "backend", "", "the same as -provider")
	flags.StringVar(&cfg.project, "project", "", "clouddns: the `ID` of the Google Cloud project")
	flags.Func("zone", "a zone's `name`, or name=ID to choose among zones of one name; repeat for more", appendTo(&cfg.zones))
	flags.Func("domain", "route53, clouddns: follow the zones at or below this `name`; repeat for more", appendTo(&cfg.domains))
	flags.StringVar(&cfg.visibility, "visibility", string(route53.Public), "route53, clouddns: whether -domain finds the public or the private zones")
	flags.DurationVar(&cfg.zonePeriod, "zone-period", 5*time.Minute, "route53, clouddns: the `time` between listings of the zones")
	flags.StringVar(&cfg.server, "server", "", "rfc2136: the primary's `host[:port]`")
	flags.StringVar(&cfg.keyFile, "tsig-key-file", "", "rfc2136: the `file` with the TSIG key, as tsig-keygen prints it")

	flags.Func("allow", "let a `namespace[=suffix]` have names, where * is any namespace; repeat for more (default: all have all)", cfg.rules.allow)
	flags.BoolVar(&cfg.rules.apex, "allow-apex", false, "let Services have the name of a zone itself")
	flags.BoolVar(&cfg.rules.wildcards, "allow-wildcards", false, "let Services have wildcard names")
	flags.IntVar(&cfg.rules.maxNames, "max-names", 20, "the most names that one Service gets")
	flags.BoolVar(&cfg.rules.merge, "merge", false, "join the addresses of the Services of one namespace that share a name")
	flags.BoolVar(&cfg.rules.mergeAcross, "merge-across-namespaces", false, "with -merge, join those of any namespace")

	var externalDNSOwner string
	var naming txtregistry.Options
	flags.BoolVar(&cfg.options.DryRun, "dry-run", false, "log the changes, and write nothing")
	flags.BoolVar(&cfg.options.NoDelete, "no-delete", false, "delete no record, unless one of another type takes its place")
	flags.Func("adopt-from", "take over the wanted records of this `owner`; repeat for more", appendTo(&cfg.policy.AdoptFrom))
	flags.StringVar(&externalDNSOwner, "adopt-external-dns", "", "take over the wanted records of the external-dns with this --txt-owner-id")
	flags.StringVar(&naming.Prefix, "txt-prefix", "", "that external-dns' flag of this name")
	flags.StringVar(&naming.Suffix, "txt-suffix", "", "that external-dns' flag of this name")
	flags.StringVar(&naming.WildcardReplacement, "txt-wildcard-replacement", "", "that external-dns' flag of this name")

	flags.StringVar(&cfg.leaseNamespace, "lease-namespace", "", "the `namespace` of the leader's Lease and of the ConfigMap of names (default: the Pod's)")
	flags.StringVar(&cfg.metricsAddr, "metrics-addr", ":8080", "the `address` of /metrics")
	flags.StringVar(&cfg.healthAddr, "health-addr", ":8081", "the `address` of /healthz and /readyz")
	flags.IntVar(&cfg.consentPort, "consent-port", 8082, "the loopback `port` of /confirm-deletions")
	if err := flags.Parse(args); err != nil {
		return cfg, err
	}
	if flags.NArg() > 0 {
		return cfg, errors.New("only flags are accepted: repeat -zone for each zone")
	}
	cfg.options.Merge = cfg.rules.merge
	if externalDNSOwner != "" {
		registry, err := txtregistry.New(externalDNSOwner, &naming)
		if err != nil {
			return cfg, err
		}
		cfg.policy.AdoptRegistry = registry
	} else if naming != (txtregistry.Options{}) {
		return cfg, errors.New("the -txt flags need -adopt-external-dns")
	}
	return cfg, cfg.check()
}

func (cfg *config) check() error {
	switch visibility := route53.Visibility(cfg.visibility); {
	case len(cfg.zones)+len(cfg.domains) == 0:
		return errors.New("-zone or -domain is required")
	case cfg.backend != "route53" && cfg.backend != "rfc2136" && cfg.backend != "clouddns":
		return errors.New("-provider must be route53, rfc2136 or clouddns")
	case (cfg.backend == "clouddns") != (cfg.project != ""):
		return errors.New("-provider=clouddns and -project need each other")
	case cfg.backend == "rfc2136" && (cfg.server == "" || cfg.keyFile == ""):
		return errors.New("-provider=rfc2136 needs -server and -tsig-key-file")
	case cfg.backend == "rfc2136" && len(cfg.domains) > 0:
		return errors.New("-domain is for Route 53 and Cloud DNS, as a DNS server does not list its zones")
	case visibility != route53.Public && visibility != route53.Private:
		return errors.New("-visibility must be public or private: run one controller for each")
	case cfg.zonePeriod <= 0 || cfg.rules.maxNames <= 0:
		return errors.New("-zone-period and -max-names must be above zero")
	case cfg.rules.mergeAcross && !cfg.rules.merge:
		return errors.New("-merge-across-namespaces needs -merge")
	}
	for _, zone := range slices.Concat(cfg.zones, cfg.domains) {
		name, _, _ := strings.Cut(zone, "=")
		if _, err := changeset.ParseName(name); err != nil {
			return err
		}
	}
	return nil
}
