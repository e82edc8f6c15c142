package main

import (
	"os"

	"golang.org/x/term"
)

// A terminal is a screen that understands ANSI escape sequences.
type terminal struct {
	// width is asked anew for each use, since windows get resized.
	width func() int
}

// terminalOf returns the terminal behind f, or nil.
func terminalOf(f *os.File) *terminal {
	fd := int(f.Fd())
	if !term.IsTerminal(fd) || os.Getenv("TERM") == "dumb" || !enableEscapes(f) {
		return nil
	}
	return &terminal{width: func() int {
		if width, _, err := term.GetSize(fd); err == nil && width > 0 {
			return width
		}
		return 80
	}}
}
