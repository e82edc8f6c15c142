package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

// A loader is a program that puts the records into a server.
type loader struct {
	name string
	// input returns the text of the file that the program reads.
	input func(addr string) string
	// command returns the program and its arguments.
	command func(addr, keyFile, inputFile string) []string
	took    []time.Duration
}

// A rival is nsupdate doing one kind of work, at several batch sizes.
type rival struct {
	work    string
	loaders []*loader
}

func (r rival) best() *loader {
	return slices.MinFunc(r.loaders, func(a, b *loader) int { return cmp.Compare(median(a.took), median(b.took)) })
}

func (l *loader) runOnce(ctx context.Context, dir string, records []record) error {
	return withFreshBIND(ctx, records, func(server *rfc2136test.Server) error {
		t, err := l.run(ctx, dir, server.Addr(), server.Key())
		l.took = append(l.took, t.took)
		return err
	})
}

// measureBIND times whole processes that load new sets into an empty zone.
func measureBIND(ctx context.Context, s sizes) (_ findings, err error) {
	if _, err = exec.LookPath("nsupdate"); err != nil {
		return findings{}, fmt.Errorf("%w (on Debian, install bind9-dnsutils)", err)
	}
	dir, err := os.MkdirTemp("", "dnsbatch-benchmarks-")
	if err != nil {
		return findings{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	program, err := buildZonesync(ctx, dir)
	if err != nil {
		return findings{}, err
	}

	records, rounds := hosts(s.of(100_000)), s.rounds(5)
	zonesync := zonesyncLoader(program, dir, records)
	// Each list ends near the most sets that fit in a message.
	equal, bare := nsupdate(records, true, 250, 500, 750, 1000), nsupdate(records, false, 250, 500, 1000, 2500)
	loaders := slices.Concat([]*loader{zonesync, zonesyncLoader(program, dir, records, "--no-journal")}, equal.loaders, bare.loaders)
	for _, l := range slices.Repeat(loaders, rounds) {
		if err = l.runOnce(ctx, dir, records); err != nil {
			return findings{}, fmt.Errorf("%s: %w", l.name, err)
		}
	}
	parts, err := measureStages(ctx, dir, records, rounds, zonesync, equal.best(), bare.best())
	if err != nil {
		return findings{}, err
	}

	t := table{
		title: fmt.Sprintf("BIND: %s new sets", count(len(records))),
		note: fmt.Sprintf("The whole process, with TSIG, in %d interleaved rounds. Each run has a fresh %s on loopback, "+
			"whose zone is transferred and checked afterwards. The ratios are over `nsupdate` at its best batch size.", rounds, bindVersion(ctx)),
		header: []string{"Program", "Median", "Fastest", "Slowest", "Over " + equal.work, "Over " + bare.work},
	}
	over := func(l *loader, r rival) float64 { return ratio(median(l.took), median(r.best().took)) }
	for _, l := range loaders {
		t.add(l.name, duration(median(l.took)), duration(slices.Min(l.took)), duration(slices.Max(l.took)), times(over(l, equal)), times(over(l, bare)))
	}
	what := fmt.Sprintf("%s sets into BIND: time of `zonesync apply` over `nsupdate` with %s", count(len(records)), equal.work)
	return findings{tables: []table{t, parts}, targets: []target{atMost(what, over(zonesync, equal), 1, "×")}}, nil
}

// bindVersion asks where rfc2136test finds named, which is often not on a user's PATH.
func bindVersion(ctx context.Context) string {
	for _, program := range []string{"named", "/usr/sbin/named"} {
		if version, err := output(ctx, "", program, "-v"); err == nil {
			version, _, _ = strings.Cut(version, " (")
			return version
		}
	}
	return "BIND"
}

func buildZonesync(ctx context.Context, dir string) (string, error) {
	library, err := libraryDir(ctx)
	if err != nil {
		return "", err
	}
	program := filepath.Join(dir, "zonesync")
	_, err = output(ctx, library, "go", "build", "-o", program, "./examples/zonesync")
	return program, err
}

// zonesyncLoader has the journals kept in dir.
func zonesyncLoader(program, dir string, records []record, flags ...string) *loader {
	return &loader{
		name:  "`" + strings.Join(append([]string{"zonesync apply"}, flags...), " ") + "`",
		input: func(string) string { return zoneFile(records) },
		command: func(addr, keyFile, inputFile string) []string {
			return slices.Concat([]string{"env", "XDG_STATE_HOME=" + filepath.Join(dir, "state"), program, "apply", "--zone", zoneName},
				[]string{"--provider", "rfc2136", "--server", addr, "--tsig-key", keyFile}, flags, []string{inputFile})
		},
	}
}

func nsupdate(records []record, hasPrerequisites bool, batchSizes ...int) rival {
	r := rival{work: "bare adds"}
	if hasPrerequisites {
		r.work = "the same prerequisites"
	}
	for _, size := range batchSizes {
		r.loaders = append(r.loaders, &loader{
			name:  fmt.Sprintf("`nsupdate -v`, %s, %s sets in a message", r.work, count(size)),
			input: func(addr string) string { return nsupdateScript(addr, records, hasPrerequisites, size) },
			command: func(_, keyFile, inputFile string) []string {
				return []string{"nsupdate", "-v", "-k", keyFile, inputFile}
			},
		})
	}
	return r
}

// nsupdateScript names the server and the zone, so that nsupdate looks nothing up.
func nsupdateScript(addr string, records []record, hasPrerequisites bool, batchSize int) string {
	ip, port, _ := net.SplitHostPort(addr) // A listener's address always has both.
	var script strings.Builder
	fmt.Fprintf(&script, "server %s %s\nzone %s\n", ip, port, zoneName)
	for batch := range slices.Chunk(records, batchSize) {
		for _, r := range batch {
			if hasPrerequisites {
				fmt.Fprintf(&script, "prereq nxrrset %[1]s %[2]s\nprereq nxrrset %[1]s CNAME\n", r.name, r.rtype)
			}
			fmt.Fprintln(&script, "update add", zoneLine(r))
		}
		fmt.Fprintln(&script, "send")
	}
	return script.String()
}

func zoneFile(records []record) string {
	var file strings.Builder
	for _, r := range records {
		fmt.Fprintln(&file, zoneLine(r))
	}
	return file.String()
}

// zoneLine writes a set of one value as [rfc2136test.Server.Records] does.
func zoneLine(r record) string {
	return r.name + " " + strconv.Itoa(ttl) + " IN " + r.rtype + " " + r.values[0]
}

// A timing is that of one run of a program.
type timing struct {
	started time.Time
	took    time.Duration
}

// withFreshBIND gives load a server of its own, and checks that it has the records afterwards.
func withFreshBIND(ctx context.Context, records []record, load func(*rfc2136test.Server) error) (err error) {
	server, err := rfc2136test.Start(ctx, rfc2136test.BIND, &rfc2136test.Options{Zone: zoneName})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	if err = load(server); err != nil {
		return err
	}
	return checkServed(ctx, server, records)
}

// run times the program against the server at addr, which takes that TSIG key.
func (l *loader) run(ctx context.Context, dir, addr, key string) (t timing, err error) {
	keyFile, inputFile := filepath.Join(dir, "tsig.key"), filepath.Join(dir, "input.zone")
	err = errors.Join(os.WriteFile(keyFile, []byte(key), 0o600), os.WriteFile(inputFile, []byte(l.input(addr)), 0o600))
	if err != nil {
		return t, err
	}

	command := l.command(addr, keyFile, inputFile)
	one, err := step{l.name, func() error {
		t.started = time.Now()
		_, failure := output(ctx, "", command[0], command[1:]...)
		return failure
	}}.measure(ctx)
	t.took = one.took
	return t, err
}

func checkServed(ctx context.Context, server *rfc2136test.Server, records []record) error {
	served, err := server.Records(ctx)
	if err != nil {
		return err
	}
	served = slices.DeleteFunc(served, func(line string) bool { return strings.HasPrefix(line, zoneName+" ") })
	wanted := make([]string, len(records))
	for i, r := range records {
		wanted[i] = zoneLine(r)
	}
	slices.Sort(wanted)
	if !slices.Equal(served, wanted) {
		return fmt.Errorf("the zone's %d records are not the %d that were sent", len(served), len(wanted))
	}
	return nil
}
