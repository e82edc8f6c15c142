package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
)

const help = `webhook is a provider for external-dns, on Route 53 or Cloud DNS, or over RFC 2136.

Usage:
  webhook TARGET [flags]

TARGET is one of these. Repeat --zone for several zones.
` + target.Help + `
Flags:
  --listen ADDRESS         serve external-dns here (default 127.0.0.1:8888)
  --health-listen ADDRESS  serve /healthz and /metrics here (default: nowhere)
  --dry-run                log the changes, and write nothing
  --force                  lift the guard against mass deletion
  --migrate-from-txt-owner ID   repeat it if external-dns is given this flag
  --default-ttl TIME       for new records that state none (default 5m)
  --drift-period TIME      read each zone this often (default 10m)
  --answer-within TIME     less than external-dns' timeout (default 10s)
  --rate N                 make at most N requests a second
  --no-limits              read zones of any size
  -h, --help               print this text
`

type options struct {
	zones     []changeset.Name
	zoneTexts []string
	where     target.Flags

	listen, healthListen                  string
	formerOwner                           string
	dryRun, force, help                   bool
	defaultTTL, driftPeriod, answerWithin time.Duration
}

func (o *options) flagSet() *pflag.FlagSet {
	fs := pflag.NewFlagSet("webhook", pflag.ContinueOnError)
	fs.SetOutput(io.Discard)
	o.where.Register(fs)
	fs.StringArrayVar(&o.zoneTexts, "zone", nil, "")
	fs.StringVar(&o.listen, "listen", "127.0.0.1:8888", "")
	fs.StringVar(&o.healthListen, "health-listen", "", "")
	fs.StringVar(&o.formerOwner, "migrate-from-txt-owner", "", "")
	fs.BoolVar(&o.dryRun, "dry-run", false, "")
	fs.BoolVar(&o.force, "force", false, "")
	fs.DurationVar(&o.defaultTTL, "default-ttl", 5*time.Minute, "")
	fs.DurationVar(&o.driftPeriod, "drift-period", 10*time.Minute, "")
	fs.DurationVar(&o.answerWithin, "answer-within", 10*time.Second, "")
	fs.BoolVarP(&o.help, "help", "h", false, "")
	return fs
}

func parseArgs(args []string) (*options, error) {
	if slices.ContainsFunc(args, target.HoldsKey) {
		return nil, target.ErrInlineSecret
	}
	o := &options{}
	fs := o.flagSet()
	err := fs.Parse(args)
	// Neither an unknown flag's value nor a stray word is echoed, as it may be a secret.
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		return nil, fmt.Errorf("unknown flag %q; see --help", unknown.GetSpecifiedName())
	}
	if err == nil {
		err = o.parseZones()
	}
	switch {
	case err != nil || o.help:
		return o, err
	case fs.NArg() > 0:
		return nil, errors.New("only flags are accepted: repeat --zone for each zone")
	case len(o.zones) == 0:
		return nil, errors.New("--zone is required")
	case len(o.zones) > 1 && o.where.ZoneID != "":
		return nil, errors.New("--zone-id is for a single --zone")
	case o.listen == "":
		return nil, errors.New("--listen needs an address")
	case o.defaultTTL < 0 || o.defaultTTL/time.Second > math.MaxInt32:
		return nil, errors.New("--default-ttl is out of range")
	case o.driftPeriod <= 0 || o.answerWithin <= 0:
		return nil, errors.New("--drift-period and --answer-within must be above zero")
	}
	return o, o.where.Check(target.Given(fs))
}

func (o *options) parseZones() error {
	for _, text := range o.zoneTexts {
		zone, err := o.where.ParseZone(text)
		if err != nil {
			return fmt.Errorf("--zone: %w", err)
		}
		if !slices.Contains(o.zones, zone) {
			o.zones = append(o.zones, zone)
		}
	}
	return nil
}
