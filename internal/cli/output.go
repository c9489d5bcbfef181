package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// print writes a result: as a JSON object, or for people by the given function.
func (a *app) print(result any, forPeople func(*page)) error {
	if a.output == "json" {
		encoder := json.NewEncoder(a.out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	return a.write(a.out, forPeople)
}

func (*app) write(w io.Writer, forPeople func(*page)) error {
	var text strings.Builder
	p := &page{tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)}
	forPeople(p)
	if err := p.writer.Flush(); err != nil {
		return err
	}
	var trimmed strings.Builder
	for line := range strings.Lines(text.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	laidOut := trimmed.String()
	if takesColour(w) {
		laidOut = coloured(laidOut)
	}
	_, err := io.WriteString(w, laidOut)
	return err
}

// notef tells of progress or trouble on standard error.
func (a *app) notef(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		_, _ = fmt.Fprintln(a.err, printable(line)) // there is nowhere left to report to
	}
}

// page is output for people. All text on it is escaped, so that no object can steer the terminal.
type page struct{ writer *tabwriter.Writer }

// row writes cells that line up with those of the rows around it.
func (p *page) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = printable(fmt.Sprint(cell))
	}
	_, _ = fmt.Fprintln(p.writer, strings.Join(texts, "\t")) // writes to memory
}

func (p *page) linef(format string, args ...any) { p.row(fmt.Sprintf(format, args...)) }

// findings writes a count and its examples, or nothing for none.
func (p *page) findings(title string, findings v1alpha1.Findings) {
	if findings.Count == 0 {
		return
	}
	p.linef("")
	p.linef("%s: %d", title, findings.Count)
	for _, example := range findings.Examples {
		p.linef("  %s", example)
	}
	if more := int(findings.Count) - len(findings.Examples); more > 0 {
		p.linef("  and %d more", more)
	}
}

func printable(text string) string {
	var result strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			result.WriteRune(r)
		} else {
			result.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return result.String()
}

// findingsIf gives a command that has printed its result the right exit status.
func findingsIf(found bool, err error) error {
	if err == nil && found {
		return errFindings
	}
	return err
}
