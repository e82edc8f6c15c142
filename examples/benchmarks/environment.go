package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

const libraryModule = "github.com/dnsbatch/dnsbatch"

func printEnvironment(out io.Writer, s sizes) {
	fmt.Fprintf(out, "# Benchmarks\n\n- %s on %s/%s, GOMAXPROCS %d\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	fmt.Fprintf(out, "- %s\n", hardware())
	if info, ok := debug.ReadBuildInfo(); ok {
		shown := []string{
			"sigs.k8s.io/external-dns", "github.com/libdns/route53",
			"github.com/aws/aws-sdk-go-v2/service/route53", "github.com/miekg/dns",
		}
		for _, dep := range info.Deps {
			if slices.Contains(shown, dep.Path) {
				fmt.Fprintf(out, "- %s %s\n", dep.Path, dep.Version)
			}
		}
	}
	if s.shrink > 1 {
		fmt.Fprintf(out, "\n**Sizes are divided by %d. The targets are set for the full sizes.**\n", s.shrink)
	}
}

// hardware names the processor and the memory where /proc tells them.
func hardware() string {
	text := fmt.Sprintf("%d CPUs", runtime.NumCPU())
	if model := procField("/proc/cpuinfo", "model name"); model != "" {
		text += ", " + model
	}
	var kibibytes float64
	if _, err := fmt.Sscanf(procField("/proc/meminfo", "MemTotal"), "%f kB", &kibibytes); err == nil {
		text += fmt.Sprintf(", %.0f GiB of memory", kibibytes/(1<<20))
	}
	return text
}

func procField(file, name string) string {
	text, err := os.ReadFile(file)
	if err != nil {
		return ""
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// libraryDir returns the folder of the library's own module.
func libraryDir(ctx context.Context) (string, error) {
	return output(ctx, "", "go", "list", "-m", "-f", "{{.Dir}}", libraryModule)
}

// output runs a program in dir, or in the current folder if dir is empty.
func output(ctx context.Context, dir, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %.2000s", program, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(bytes.TrimSpace(stdout)), nil
}
