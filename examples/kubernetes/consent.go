package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

// consentServer lets an operator release what the delete guard is holding. It
// listens on loopback, so from outside the Pod it takes the right to port-forward.
func consentServer(dns *reconcile.Reconciler, port int, log *slog.Logger) *manager.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /held-deletions", func(w http.ResponseWriter, _ *http.Request) {
		for _, key := range dns.Guarded() {
			fmt.Fprintln(w, key)
		}
	})
	mux.HandleFunc("POST /confirm-deletions", func(w http.ResponseWriter, r *http.Request) {
		keys, err := reviewedKeys(http.MaxBytesReader(w, r.Body, maxListSize), dns.Guarded())
		if err != nil {
			http.Error(w, "nothing is confirmed: "+err.Error(), http.StatusBadRequest)
			return
		}
		dns.ConfirmDeletions(keys)
		log.Info("an operator confirmed held deletions", "sets", len(keys))
		fmt.Fprintf(w, "record sets to be deleted: %d\n", len(keys))
	})
	return &manager.Server{
		Name:                "confirm-deletions",
		OnlyServeWhenLeader: true,
		Server:              &http.Server{Addr: fmt.Sprintf("127.0.0.1:%d", port), Handler: notFromWebPages(mux), ReadHeaderTimeout: 10 * time.Second},
	}
}

// notFromWebPages is for the operator's machine, where a page in a browser can reach the
// forwarded port: directly, or under a name of its own that it has pointed at loopback.
func notFromWebPages(next http.Handler) http.Handler {
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host := (&url.URL{Host: r.Host}).Hostname(); host != "localhost" && net.ParseIP(host) == nil {
			http.Error(w, "the Host must be localhost or an address", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}))
}

const maxListSize = 32 << 20

// reviewedKeys reads lines of /held-deletions. Only those go, and not what the guard has
// come to hold since the operator looked.
func reviewedKeys(body io.Reader, guarded []changeset.Key) ([]changeset.Key, error) {
	text, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	byLine := map[string]changeset.Key{}
	for _, key := range guarded {
		byLine[key.String()] = key
	}
	var keys []changeset.Key
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		if key, isHeld := byLine[line]; isHeld {
			keys = append(keys, key)
		} else if line != "" {
			return nil, fmt.Errorf("line %d: %.100q is not a deletion that is being held", i+1, line)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("the body must have the lines of /held-deletions that you have reviewed")
	}
	slices.SortFunc(keys, changeset.Key.Compare)
	return slices.Compact(keys), nil
}
