package rfc2136test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"
)

const (
	loopback     = "127.0.0.1"
	zoneFileName = "zone.db"
	portAttempts = 5
	pollInterval = 10 * time.Millisecond
	startTimeout = 2 * time.Minute
	logTail      = 4 << 10
)

var errPortTaken = errors.New("the port was taken")

// daemon describes one of the real servers.
type daemon struct {
	packages string   // the Debian packages that provide it
	programs []string // what it needs, the server itself first
	// configure fills the folder and returns the server's arguments.
	configure func(context.Context, *site) ([]string, error)
	listening string   // what the log says once the port is open
	broken    []string // what it says if the server runs on without its zone
}

// site is the place of one attempt to run a daemon.
type site struct {
	*config
	dir     string
	port    int
	tlsPort int               // zero without TLS
	paths   map[string]string // of the daemon's programs
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, text string) error {
	return os.WriteFile(s.path(name), []byte(text), 0o600)
}

func (s *Server) startDaemon(ctx context.Context, d daemon) (err error) {
	paths := map[string]string{}
	for _, program := range d.programs {
		paths[program] = findProgram(program)
		if paths[program] == "" {
			return notInstalled(program, d.packages)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for range portAttempts {
		if err = s.launch(ctx, d, &site{config: s.cfg, paths: paths}); !errors.Is(err, errPortTaken) {
			break
		}
	}
	return err
}

func notInstalled(what, packages string) error {
	return fmt.Errorf("%s is %w (on Debian: apt-get install %s)", what, ErrNotInstalled, packages)
}

// launch leaves neither a process nor a folder behind if it fails.
func (s *Server) launch(ctx context.Context, d daemon, at *site) (err error) {
	if at.dir, err = os.MkdirTemp("", "rfc2136test-"); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(at.dir))
		}
	}()
	if at.port, err = freePort(); err != nil {
		return err
	}
	s.addr = net.JoinHostPort(loopback, strconv.Itoa(at.port))
	if at.certificate != (certificate{}) {
		if at.tlsPort, err = freePort(); err != nil {
			return err
		}
		s.tlsAddr = net.JoinHostPort(loopback, strconv.Itoa(at.tlsPort))
	}
	if err = at.write(zoneFileName, at.zoneFile); err != nil {
		return err
	}
	args, err := d.configure(ctx, at)
	if err != nil {
		return err
	}
	p, err := spawn(at.dir, at.paths[d.programs[0]], args)
	if err != nil {
		return err
	}
	if err := s.awaitReady(ctx, d, p); err != nil {
		p.kill()
		log := at.redact(p.log())
		return fmt.Errorf("%w; the log ends:\n%s", err, log[max(0, len(log)-logTail):])
	}
	s.stop = func() error {
		p.kill()
		return os.RemoveAll(at.dir)
	}
	return nil
}

// freePort finds a port that is free, for now, for both TCP and UDP.
func freePort() (int, error) {
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return 0, err
	}
	addr := tcp.Addr().(*net.TCPAddr)
	udp, err := net.ListenUDP("udp", &net.UDPAddr{IP: addr.IP, Port: addr.Port})
	if err != nil {
		return 0, errors.Join(errPortTaken, err, tcp.Close())
	}
	return addr.Port, errors.Join(tcp.Close(), udp.Close())
}

// awaitReady sends nothing until the log shows that the port is the server's.
func (s *Server) awaitReady(ctx context.Context, d daemon, p *process) error {
	notReady := errors.New("not listening")
	for {
		exited := p.exited() // before the log is read, so that the log is complete
		log := strings.ToLower(p.log())
		switch {
		case containsAny(log, "address in use", "address already in use"):
			return errPortTaken
		case exited:
			return fmt.Errorf("the server exited (%s)", p.cmd.ProcessState)
		case containsAny(log, d.broken...):
			return errors.New("the zone did not load")
		case strings.Contains(log, d.listening):
			notReady = s.checkReady(ctx)
			if notReady == nil {
				return nil
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), notReady)
		case <-time.After(pollInterval):
		}
	}
}

func containsAny(text string, phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}

func (s *Server) checkReady(ctx context.Context) error {
	if _, err := s.ask(ctx, new(dns.Msg).SetQuestion(s.cfg.zone, dns.TypeSOA)); err != nil || !s.cfg.signed {
		return err
	}
	// BIND signs in the background. The others do it before they answer.
	apex, err := s.ask(ctx, new(dns.Msg).SetQuestion(s.cfg.zone, dns.TypeDNSKEY))
	switch {
	case err != nil:
		return err
	case len(apex.Answer) == 0:
		return errors.New("the zone has no DNSKEY")
	case s.kind == BIND:
		return s.checkBINDSigned(ctx)
	}
	return nil
}
