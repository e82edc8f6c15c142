//go:build externaldns

package interop_test

import (
	"encoding/gob"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
)

func TestTheWholeProgram(t *testing.T) {
	program := os.Getenv("EXTERNAL_DNS")
	if program == "" {
		install := exec.CommandContext(t.Context(), "go", "install", "sigs.k8s.io/external-dns@v0.21.0")
		install.Env = append(os.Environ(), "GOBIN="+programs)
		output, err := install.CombinedOutput()
		require.NoError(t, err, "%s", output)
		program = filepath.Join(programs, "external-dns")
	}
	onBoth(t, func(t *testing.T, s *site) {
		url, _ := s.startWebhook("--force")
		lifeOfAZone(t, s, func(wanted []*endpoint.Endpoint) outcome { return runOnce(t, program, url, wanted) })
	})
}

// runOnce needs no cluster: the connector source reads the endpoints from a socket.
func runOnce(t *testing.T, program, url string, wanted []*endpoint.Endpoint) outcome {
	source, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer source.Close() //nolint:errcheck // it has served its one connection
	go func() {
		if conn, closed := source.Accept(); closed == nil {
			assert.NoError(t, errors.Join(gob.NewEncoder(conn).Encode(wanted), conn.Close()))
		}
	}()
	cmd := exec.CommandContext(t.Context(), program,
		flagsFor(url, insidePrefix, "--once", "--connector-source-server="+source.Addr().String(), "--metrics-address=127.0.0.1:0")...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	output, err := cmd.CombinedOutput()
	switch text := string(output); {
	case err != nil && strings.Contains(text, "soft error"): // only --once makes that an exit
		return notDone
	case strings.Contains(text, "already up to date"):
		return nothingToDo
	}
	require.NoError(t, err, "%s", output)
	return changed
}
