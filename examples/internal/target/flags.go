// Package target is what the example programs share: the flags that say where the
// zones are, and the clients that are made from them.
package target

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/route53"
)

// The values of --provider.
const (
	Route53  = "route53"
	RFC2136  = "rfc2136"
	CloudDNS = "clouddns"
)

// Providers returns them all.
func Providers() []string { return []string{Route53, RFC2136, CloudDNS} }

// Help describes the flags that go with --zone.
const Help = `  --zone NAME --provider route53 [--zone-id ID] [--visibility public|private]
      Credentials and endpoint come from the AWS SDK's default chain.
  --zone NAME --provider rfc2136 --server HOST:PORT --tsig-key KEYFILE
      Repeat --server for fallbacks. KEYFILE is what tsig-keygen prints; or put
      its text in ZONESYNC_TSIG_KEY, or give --no-tsig. --tls [--tls-ca CAFILE]
      uses DNS over TLS. --view NAME keeps a saved plan from other views.
  --zone NAME --provider clouddns --project ID [--zone-id NAME] [--visibility ...]
      Signs in with Google's default credentials, or GOOGLE_OAUTH_ACCESS_TOKEN.
`

// Flags are the settings of a provider. Each program has its own --zone.
type Flags struct {
	Provider           string
	ZoneID, Visibility string
	Project            string
	Servers            []string
	View               string
	KeyFile, CAFile    string
	NoTSIG, TLS        bool
	Rate               float64
	NoLimits           bool

	// These have no flags here, as they are for a program that waits for propagation, or finds zones.
	Secondaries []string
	Resolver    string
	UsePrimary  bool
}

// Register adds the flags to fs.
func (f *Flags) Register(fs *pflag.FlagSet) {
	fs.StringVar(&f.Provider, "provider", "", "the `NAME` of the provider: "+strings.Join(Providers(), ", "))
	fs.StringVar(&f.ZoneID, "zone-id", "", "route53, clouddns: choose among zones of one name by `ID`")
	fs.StringVar(&f.Visibility, "visibility", "", "route53, clouddns: take only the zones of this `KIND`, public or private")
	fs.StringVar(&f.Project, "project", "", "clouddns: the `ID` of the Google Cloud project")
	fs.StringArrayVar(&f.Servers, "server", nil, "rfc2136: the primary's `HOST:PORT`; repeat for fallbacks")
	fs.StringVar(&f.KeyFile, "tsig-key", "", "rfc2136: a `KEYFILE` from tsig-keygen; or put its text in "+KeyVariable)
	fs.BoolVar(&f.NoTSIG, "no-tsig", false, "rfc2136: sign nothing, for a server that goes by address")
	fs.BoolVar(&f.TLS, "tls", false, "rfc2136: use DNS over TLS")
	fs.StringVar(&f.CAFile, "tls-ca", "", "rfc2136: trust the certificates in `CAFILE`")
	fs.StringVar(&f.View, "view", "", "rfc2136: a `NAME` that keeps a saved plan from other views")
	fs.Float64Var(&f.Rate, "rate", 0, "make at most `N` requests a second")
	fs.BoolVar(&f.NoLimits, "no-limits", false, "lift the limits on the size of files and zones")
}

// Limit is for each of the library's limits on what is read. Zero leaves the default.
func (f *Flags) Limit() int {
	if f.NoLimits {
		return math.MaxInt - 1
	}
	return 0
}

// FitInMemory has the garbage collector work harder near the memory that the limits are set for.
func (f *Flags) FitInMemory() {
	if !f.NoLimits && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(1400 << 20) // under a cap of 4 GB on addresses, Go has 2 GB for its heap
	}
}

// ProvidersOf returns the providers that a flag is for, or nil if it is for any.
func ProvidersOf(flag string) []string {
	switch flag {
	case "zone-id", "visibility":
		return []string{Route53, CloudDNS}
	case "project":
		return []string{CloudDNS}
	case "server", "tsig-key", "no-tsig", "tls", "tls-ca", "view", "resolver", "use-primary", "secondary":
		return []string{RFC2136}
	}
	return nil
}

// ParseZone reads a --zone, which for Route 53 may have been pasted from there.
func (f *Flags) ParseZone(text string) (changeset.Name, error) {
	if f.Provider == Route53 {
		return route53.ParseZone(text)
	}
	return changeset.ParseName(text)
}

// Given returns the names of the flags that were set, other than to false.
func Given(fs *pflag.FlagSet) (names []string) {
	fs.Visit(func(flag *pflag.Flag) {
		if flag.Value.Type() != "bool" || flag.Value.String() == "true" {
			names = append(names, flag.Name)
		}
	})
	return names
}

const minRate = 0.001

// ErrRate is for any value of --rate that will not do.
var ErrRate = fmt.Errorf("--rate takes a number of requests a second, at least %v", minRate)

// CheckProvider refuses an unknown provider, and the flags of the others.
func (f *Flags) CheckProvider(given []string) error {
	switch choices := "route53, rfc2136 or clouddns"; {
	case f.Provider == "":
		return errors.New("--provider is required: " + choices)
	case !slices.Contains(Providers(), f.Provider):
		return fmt.Errorf("--provider is %s, not %q", choices, f.Provider)
	}
	for _, flag := range given {
		if providers := ProvidersOf(flag); providers != nil && !slices.Contains(providers, f.Provider) {
			return fmt.Errorf("--%s is for --provider %s, not %s", flag, strings.Join(providers, " or "), f.Provider)
		}
	}
	return nil
}

// Check refuses flags that are missing, or make no sense together.
func (f *Flags) Check(given []string) error {
	if err := f.CheckProvider(given); err != nil {
		return err
	}
	switch visibility := route53.Visibility(f.Visibility); {
	case slices.Contains(given, "rate") && (f.Rate < minRate || math.IsNaN(f.Rate) || math.IsInf(f.Rate, 0)):
		return ErrRate
	case visibility != "" && visibility != route53.Public && visibility != route53.Private:
		return fmt.Errorf("--visibility is public or private, not %q", f.Visibility)
	case f.Provider == CloudDNS && f.Project == "":
		return errors.New("--provider clouddns needs --project")
	case f.Provider != RFC2136:
		return nil
	case f.Servers == nil:
		return errors.New("--provider rfc2136 needs --server")
	case f.CAFile != "" && !f.TLS:
		return errors.New("--tls-ca needs --tls")
	case f.NoTSIG && f.KeyFile != "":
		return errors.New("give --tsig-key or --no-tsig, not both")
	case !f.NoTSIG && f.KeyFile == "" && os.Getenv(KeyVariable) == "":
		return errors.New("--provider rfc2136 needs a key: " + keyAdvice + "; for a server that goes by address, give --no-tsig")
	}
	return nil
}
