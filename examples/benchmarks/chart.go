package main

import (
	"errors"
	"fmt"
	"html"
	"os"
	"strings"
)

// A panel is a few bars on a linear scale of their own.
type panel struct {
	title string
	bars  []bar
}

type bar struct {
	side  string
	value float64
	label string
}

// The layout, in pixels. Panels fill one column and then the next.
const (
	panelsPerColumn = 3
	panelWidth      = 410
	panelHeight     = 96
	rowHeight       = 20
	barLeft         = 92
	longestBar      = 180
	margin          = 8
	footerHeight    = 14
)

// An image cannot know the colour of the page behind it, so these are mid tones
// that read on white and on near black.
const (
	textColour = "#747d88"
	ourColour  = "#2f81f7"
	peerColour = "#8c959f"
)

func writeChart(file string, panels []panel) error {
	if len(panels) == 0 {
		return errors.New("the chart needs the requests or the planner section")
	}
	return os.WriteFile(file, []byte(chart(panels)), 0o644)
}

func chart(panels []panel) string {
	width := 2*margin + panelWidth*ceilDiv(len(panels), panelsPerColumn)
	height := 2*margin + panelHeight*min(len(panels), panelsPerColumn) + footerHeight

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="system-ui, Segoe UI, Helvetica, Arial, sans-serif" font-size="13" fill="%s">`+"\n", width, height, textColour)
	svg.WriteString("<title>dnsbatch beside its peers</title>\n")
	for i, p := range panels {
		p.draw(&svg, margin+i/panelsPerColumn*panelWidth, margin+i%panelsPerColumn*panelHeight)
	}
	fmt.Fprintf(&svg, `<text x="%d" y="%d" font-size="12">Shorter is better. Each panel has its own linear scale.</text>`+"\n</svg>\n",
		margin, height-margin)
	return svg.String()
}

func (p panel) draw(svg *strings.Builder, x, y int) {
	var largest float64
	for _, b := range p.bars {
		largest = max(largest, b.value)
	}
	fmt.Fprintf(svg, `<g transform="translate(%d %d)">`+"\n", x, y)
	fmt.Fprintf(svg, `<text y="13" font-weight="bold">%s</text>`+"\n", html.EscapeString(p.title))
	for i, b := range p.bars {
		length := 1.0 // so that the smallest bar still shows
		if largest > 0 {
			length = max(length, longestBar*b.value/largest)
		}
		colour, emphasis := peerColour, ""
		if b.side == ours {
			colour, emphasis = ourColour, ` font-weight="bold" fill="`+ourColour+`"`
		}
		top := rowHeight*(i+1) + 2
		fmt.Fprintf(svg, `<text y="%d"%s>%s</text>`, top+12, emphasis, html.EscapeString(b.side))
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="14" fill="%s"/>`, barLeft, top, length, colour)
		fmt.Fprintf(svg, `<text x="%.1f" y="%d"%s>%s</text>`+"\n", barLeft+length+6, top+12, emphasis, html.EscapeString(b.label))
	}
	svg.WriteString("</g>\n")
}
