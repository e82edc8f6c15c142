package main

import (
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func TestHelp(t *testing.T) {
	for _, line := range []string{"--help", "-h", "help"} {
		golden(t, "help", runWith(t.Context(), streams{}, strings.Fields(line)...).String())
	}
	golden(t, "help-apply", runWith(t.Context(), streams{}, "apply", "--help").String())
	runWith(t.Context(), streams{}, "--version").is(t, 0, "zonesync ")

	var helps string
	for _, verb := range verbs {
		helps += runWith(t.Context(), streams{}, "help", verb).is(t, 0, "zonesync "+verb).out
	}
	manual := readFile(t, "../../docs/reference/zonesync.md")
	new(options).flagSet().VisitAll(func(flag *pflag.Flag) {
		assert.Contains(t, helps+"--version", "--"+flag.Name)
		assert.Contains(t, manual, "--"+flag.Name)
	})
}

func TestCompletion(t *testing.T) {
	runWith(t.Context(), streams{}, "completion", "bash").is(t, 0, "__start_zonesync")
	runWith(t.Context(), streams{}, "__complete", "plan", "--provider", "").is(t, 0, "route53\n")
	assert.NotContains(t, runWith(t.Context(), streams{}, "__complete", "export", "--p").is(t, 0, "--provider").out, "--prune")
}

func TestBadCommandLineSendsNothing(t *testing.T) {
	aws, awsServer := startRoute53(t, nil)
	dns, dnsServer := startDNS(t, rfc2136test.Embedded, nil)
	bare := site{t: t}
	file := tempFile(t, "a.zone", hosts(1))
	for _, tt := range []struct {
		site       site
		line, want string
	}{
		{bare, "", "a verb is needed"},
		{bare, "plan FILE", "--zone is required"},
		{bare, "plan --zone example.com FILE", "--provider is required"},
		{bare, "plan --zone a..b FILE", "a..b"},
		{bare, "plan --zone example.com --provider bind FILE", `not "bind"`},
		{bare, "plan --zone example.com --provider rfc2136 FILE", "needs --server"},
		{bare, "plan --zone", "--zone"},
		{aws, "aply FILE", "did you mean apply?"},
		{aws, "synchronise FILE", "use plan, apply, "},
		{aws, "plan --prnue FILE", "did you mean --prune?"},
		{aws, "plan -prune FILE", "did you mean --prune?"},
		{aws, "plan --detailed-exit-code FILE", "did you mean --detailed-exitcode?"},
		{aws, "apply --dry-run FILE", "plan is the dry run"},
		{aws, "plan", "needs a FILE"},
		{aws, "plan - -", "only once"},
		{aws, "export FILE", "takes no FILE"},
		{aws, "purge", "needs --owner"},
		{aws, "release", "release needs --owner"},
		{aws, "apply --adopt-from a FILE", "needs --owner"},
		{aws, "apply --owner a --txt-prefix p- FILE", "needs --adopt-external-dns"},
		{aws, "apply --owner a --adopt-external-dns b --txt-prefix p- --txt-suffix -s FILE", "not both"},
		{aws, "purge --owner a --wait", "needs --yes"},
		{aws, "purge --owner a --scope example.com", "not for purge"},
		{aws, "export --prune", "not for export"},
		{aws, "apply --detailed-exitcode FILE", "not for apply"},
		{bare, "zones --provider clouddns", "needs --project"},
		{aws, "plan --project p FILE", "is for --provider clouddns"},
		{aws, "zones", "not for zones"},
		{aws, "plan --json --markdown FILE", "not both"},
		{aws, "plan --default-ttl 1h FILE", "a number of seconds"},
		{aws, "plan --default-ttl 0 FILE", "a number of seconds"},
		{aws, "plan testdata", "leave out --zone"},
		{bare, "export --provider route53", "--out FOLDER"},
		{bare, "plan --provider route53 --scope example.com testdata", "--scope needs --zone"},
		{aws, "apply --yes FILE", "not for apply"},
		{aws, "plan --wait FILE", "not for plan"},
		{aws, "apply --plan p FILE", "one or the other"},
		{aws, "apply --plan p --prune", "cannot change a saved plan"},
		{aws, "apply --plan p --owner a", "cannot change a saved plan"},
		{aws, "apply --plan FILE", "--plan takes what plan --out writes"},
		{aws, "apply --force FILE", "needs --prune"},
		{aws, "apply --force --prune=false FILE", "needs --prune"},
		{aws, "apply --adopt FILE", "needs --owner"},
		{aws, "apply --owner= FILE", "--owner needs a value"},
		{aws, "apply --owner --prune FILE", "--owner needs a value"},
		{aws, "apply --owner é FILE", "printable ASCII"},
		{aws, "apply --scope apps FILE", "give the full name"},
		{aws, "apply --scope a.example.com --scope b.example.com FILE", "only once"},
		{aws, "purge --owner a --owner b", "only once"},
		{aws, "apply key:bm90IGEgcmVhbCBzZWNyZXQgYXQgYWxs", target.ErrInlineSecret.Error()},
		{aws, "apply --prune=maybe FILE", "takes no value"},
		{aws, "apply --visibility secret FILE", "public or private"},
		{aws, "apply --rate 0 FILE", "requests a second"},
		{aws, "apply --rate NaN FILE", "requests a second"},
		{aws, "apply --rate fast FILE", "requests a second"},
		{aws, "apply --server 127.0.0.1 FILE", "is for --provider rfc2136"},
		{aws, "apply FILE absent.zone", "absent.zone"},
		{aws, "plan --out - FILE", "--json prints"},
		{aws, "plan --out absent/p FILE", "--out absent/p"},
		{aws, "plan --out testdata FILE", "not a regular file"},
		{aws, "plan --out FILE FILE", "also an input"},
		{dns, "apply --zone-id Z1 FILE", "is for --provider route53"},
		{dns, "apply --secondary 127.0.0.1 FILE", "--secondary needs --wait"},
		{dns, "apply --wait --secondary a/b FILE", `"a/b" is not HOST`},
		{aws, "apply --wait --secondary 127.0.0.1 FILE", "is for --provider rfc2136"},
		{aws, "apply --wait-timeout 1m FILE", "--wait-timeout needs --wait"},
		{aws, "apply --wait --wait-timeout 5 FILE", "such as 90s"},
		{aws, "apply --wait --wait-timeout 0s FILE", "above zero"},
		{aws, "plan --view a FILE", "is for --provider rfc2136"},
		{dns, "plan --view a --view b FILE", "only once"},
		{dns, "plan --no-tsig FILE", "not both"},
		{dns, "plan --tls-ca ca.pem FILE", "--tls-ca needs --tls"},
		{dns, "plan --tls --tls-ca testdata/sample.zone FILE", "has no certificate"},
		{dns, "apply --server 127.0.0.1:port FILE", "127.0.0.1:port"},
	} {
		t.Run(tt.line, func(t *testing.T) {
			args := tt.site.args(tt.line)
			for i := range args {
				if args[i] == "FILE" {
					args[i] = file
				}
			}
			assert.Empty(t, runWith(t.Context(), streams{}, args...).is(t, 1, tt.want).out)
		})
	}
	assert.Empty(t, awsServer.Counts().Requests)
	assert.Zero(t, dnsServer.Counts())
}

func TestFlagsGoAnywhere(t *testing.T) {
	s, _ := startRoute53(t, nil)
	want := s.run("plan", sampleZone).is(t, 0)
	assert.Equal(t, want, s.run("plan "+sampleZone))
	assert.Equal(t, want, s.run("", "plan", "--", sampleZone))
}

func TestKeySources(t *testing.T) {
	_, server := startDNS(t, rfc2136test.Embedded, nil)
	s := site{t, []string{"--zone", "example.com", "--provider", "rfc2136", "--server", server.Addr()}}
	s.run("export").is(t, 1, "needs a key", target.KeyVariable)
	t.Setenv(target.KeyVariable, server.Key())
	s.run("export").is(t, 0, "SOA")
	for _, path := range []string{"absent.key", filepath.Join(t.TempDir(), "absent"), tempFile(t, "bad.key", "key {")} {
		s.run("export", "--tsig-key", path).is(t, 1, path)
	}
}

func TestSecretIsNeverEchoed(t *testing.T) {
	const secret = "c2VjcmV0/3NlY3JldCBzZWNyZXQgc2VjcmV0"
	const block = `key "k" { algorithm hmac-sha256; secret "` + secret + `"; };`
	const triple = "hmac-sha256:k:" + secret
	valid, server := startDNS(t, rfc2136test.Embedded, nil)
	s := site{t, valid.flags[:len(valid.flags)-2]}
	t.Setenv(target.KeyVariable, server.Key())
	for name, args := range map[string][]string{
		"triple":           {"--tsig-key", triple},
		"joined":           {"--tsig-key=" + triple},
		"block":            {"--tsig-key", block},
		"unquoted block":   append([]string{"--tsig-key"}, strings.Fields(block)...),
		"name and secret":  {"--tsig-key", "k:" + secret},
		"bad algorithm":    {"--tsig-key", "hmac-md5:k:" + secret},
		"bare":             {"--tsig-key", secret},
		"padded":           {"--tsig-key", secret + "YQ=="},
		"as for dig":       {"-yk:" + secret},
		"mistyped flag":    {"--tsig=k:" + secret},
		"as FILE":          {triple},
		"key file as FILE": {tempFile(t, "k", triple)},
		"bad key file":     {"--tsig-key", tempFile(t, "k", secret+":k:hmac-sha256")},
		"wrong key":        {"--tsig-key", tempFile(t, "k", block)},
	} {
		t.Run(name, func(t *testing.T) {
			got := s.run("apply "+sampleZone, args...).is(t, 1)
			assert.NotContains(t, strings.ToLower(got.String()), strings.ToLower(secret[:8]))
		})
	}
	assert.Zero(t, server.Counts().Updates)
}

func TestTheManualsCommandsAreAccepted(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*/*.md")
	require.NoError(t, err)
	command := regexp.MustCompile("(?m)^ *(?:\\$ )?zonesync ((?:" + strings.Join(verbs, "|") + ") [^>\n]*)")
	argument := regexp.MustCompile(`'[^']*'|\S+`)
	found := 0
	for _, page := range pages {
		for _, match := range command.FindAllStringSubmatch(readFile(t, page), -1) {
			line := strings.Replace(match[1], "TARGET", "--zone example.com --provider route53", 1)
			_, err = parseArgs(argument.FindAllString(strings.Replace(line, " zones/", " testdata", 1), -1), io.Discard)
			require.NoError(t, err, "%s: %s", page, line)
			found++
		}
	}
	assert.Greater(t, found, 10)
}
