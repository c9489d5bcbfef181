package cli

import (
	"io"
	"os"
	"regexp"
	"runtime"

	"golang.org/x/term"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// takesColour is false on Windows, whose consoles need to be told to read escape codes.
func takesColour(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && runtime.GOOS != "windows"
}

// verdictColours match a verdict that fills a table's cell, or is a finding's level.
var verdictColours = []struct {
	code  string
	words *regexp.Regexp
}{
	{"32", cellOf("pass|enforced|isolated|right")},
	{"33", cellOf("warn|warning|unknown|needed|inprogress|wasteful")},
	{"31", cellOf("fail|error|notIsolated|overcommitted|finding")},
}

func cellOf(words string) *regexp.Regexp {
	return regexp.MustCompile(`(?im)(^|  |: )(` + words + `)($|  |: )`)
}

// coloured comes after the layout, which would count the codes as text.
func coloured(text string) string {
	for _, colour := range verdictColours {
		text = colour.words.ReplaceAllString(text, "${1}\x1b["+colour.code+"m${2}\x1b[0m${3}")
	}
	return text
}
