//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// argsVariable makes the test binary run main with these arguments.
func TestAHangUpIsReported(t *testing.T) {
	if args := os.Getenv(argsVariable); args != "" {
		startAsChild(args)
	}
	s, server := startRoute53(t, nil)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), argsVariable+"="+os.Getenv("AWS_ENDPOINT_URL")+" "+strings.Join(s.args("apply -"), " "))
	child.Stdin = strings.NewReader(hosts(3000))
	var output strings.Builder
	child.Stdout, child.Stderr = &output, &output
	writing := make(chan struct{}, 3)
	server.Observe(func(r route53test.Request) {
		if r.Changes != nil {
			writing <- struct{}{}
		}
	})
	require.NoError(t, child.Start())
	<-writing
	require.NoError(t, child.Process.Signal(syscall.SIGHUP))
	require.Error(t, child.Wait())
	assert.Equal(t, 1, child.ProcessState.ExitCode())
	assert.Contains(t, output.String(), "of 3000 keys applied")
}

// startAsChild is given the endpoint, and then the arguments.
func startAsChild(args string) {
	words := strings.Fields(args)
	for name, value := range awsSettings(words[0]) {
		_ = os.Setenv(name, value)
	}
	// Under nohup the signal is inherited as ignored, and this undoes that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	os.Args = words
	main()
}

// killHalfWay kills an apply of three zones once two of them are written. The child runs t's test, which must start here.
func killHalfWay(t *testing.T) (s site, dir, journal string) {
	if args := os.Getenv(argsVariable); args != "" {
		startAsChild(args)
	}
	s, server := startAccount(t)
	dir, journal = folderOf(t, threeZones), filepath.Join(t.TempDir(), "journal")
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), argsVariable+"="+os.Getenv("AWS_ENDPOINT_URL")+" "+strings.Join(s.args("apply", "--out", journal, dir), " "))
	written := make(chan struct{}, 100)
	server.Observe(func(r route53test.Request) {
		if r.Changes != nil {
			written <- struct{}{}
		}
	})
	stuck := make(chan struct{}, 100)
	server.Intercept(func(ctx context.Context, r route53test.Request) *route53test.Fault {
		if r.Changes != nil && r.ZoneID == "ZORG" {
			stuck <- struct{}{}
			<-ctx.Done()
			return &route53test.Fault{Code: "Throttling"}
		}
		return nil
	})
	require.NoError(t, child.Start())
	for server.Counts().Accepted < 2 {
		<-written
	}
	<-stuck
	server.Observe(nil)
	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	server.Intercept(nil)
	return s, dir, journal
}

func TestAKilledRunIsFinishedFromItsSavedPlan(t *testing.T) {
	s, dir, journal := killHalfWay(t)
	s.run("apply", "--plan", journal, "--out", journal).is(t, 0, "5 applied (3 already in place)")
	s.run("plan --detailed-exitcode", dir).is(t, 0)
	s.run("undo --force", journal).is(t, 0, "5 applied")
}

func TestAKilledRunIsUndoneOrRunAgain(t *testing.T) {
	s, dir, journal := killHalfWay(t)
	s.run("plan", dir).is(t, 0, "2 to create", "in 1 of 3 zones")
	s.run("undo", journal).is(t, 1, "--force")
	s.run("undo --force", journal).is(t, 0, "3 applied")
	s.run("apply", dir).is(t, 0, "5 applied")
}
