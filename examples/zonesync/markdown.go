package main

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"
)

// maxComment is GitHub's limit of 65,536 characters, less some room for what a workflow adds.
const maxComment = 65_000

var backticks = regexp.MustCompile("`+")

// printPlan prints what list does and then total, or both as Markdown.
func (c command) printPlan(total string, list func(*console)) {
	if !c.markdown {
		list(c.ui)
		c.ui.printTotal(total)
		return
	}
	var text strings.Builder
	inner := &console{out: bufio.NewWriter(&text)}
	list(inner)
	_ = inner.flush() // a Builder takes all
	fmt.Fprint(c.ui.out, asMarkdown(total, text.String()))
}

// asMarkdown has all of the users' text in one code block, where nothing is markup or a mention.
// Only a line of backticks could end that, and each line starts with a sign or a word of ours.
// The fence is longer than any run in the text too, within what every parser allows.
func asMarkdown(total, list string) string {
	head := "### " + total + "\n"
	if list == "" {
		return head
	}
	const roomForCut, maxFence, maxLine = 400, 100, 4000
	var kept strings.Builder
	fence, cut := 3, 0
	for line := range strings.Lines(list) {
		if len(line) > maxLine { // or one record could hide all the others
			line = strings.ToValidUTF8(line[:maxLine], "") + " [the line is cut]\n"
		}
		if cut > 0 || len(head)+kept.Len()+len(line)+roomForCut > maxComment {
			cut++
			continue
		}
		for _, run := range backticks.FindAllString(line, -1) {
			fence = min(max(fence, len(run)+1), maxFence)
		}
		// GitHub colours a line by its first character.
		if value, isIndented := strings.CutPrefix(line, "    "); isIndented && len(value) > 1 && strings.ContainsRune("+-", rune(value[0])) {
			line = value[:1] + "    " + value[1:]
		}
		kept.WriteString(line)
	}
	text := fmt.Sprintf("%s\n%sdiff\n%s%[2]s\n", head, strings.Repeat("`", fence), kept.String())
	if cut > 0 {
		text += fmt.Sprintf("\n**The plan is cut to fit a comment, and lacks its last %s.** `zonesync show` prints all of a saved plan.\n", count(cut, "line"))
	}
	return text
}
