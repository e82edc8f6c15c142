package rfc2136test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// findProgram also looks where servers live that are not on a user's PATH. It
// returns "" if there is none.
func findProgram(name string) string {
	for _, dir := range []string{"", "/usr/sbin", "/usr/local/sbin", "/sbin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/sbin", "/opt/homebrew/bin"} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}

// run runs a set-up tool to its end and returns what it printed.
func (s *site) run(ctx context.Context, input, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, s.paths[program], args...)
	cmd.Dir, cmd.Stdin = s.dir, strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return "", fmt.Errorf("%s: %w:\n%s", program, err, s.redact(string(out)))
	}
	return string(out), nil
}

// process is a child that writes its output to a file.
type process struct {
	cmd     *exec.Cmd
	logPath string
	done    chan struct{}
}

func spawn(dir, program string, args []string) (*process, error) {
	p := &process{cmd: exec.Command(program, args...), logPath: filepath.Join(dir, "log"), done: make(chan struct{})}
	log, err := os.Create(p.logPath)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // the child has its own descriptor
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = dir, log, log
	// The log is matched in English, and no service manager is to hear of this.
	p.cmd.Env = append(os.Environ(), "LC_ALL=C", "NOTIFY_SOCKET=")
	p.cmd.SysProcAttr = dieWithParent()

	started := make(chan error)
	go func() {
		// To Linux the parent is the thread that forked, so that must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := p.cmd.Start()
		started <- err
		if err == nil {
			_ = p.cmd.Wait() // the outcome stays in ProcessState
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// kill skips the orderly shutdown, as the files are about to be removed.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails if it has already exited
	<-p.done
}

func (p *process) log() string {
	text, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}
