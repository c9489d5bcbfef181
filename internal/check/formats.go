package check

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead.dev/bulkhead/internal/manifest"
)

// source returns where a code host should show a finding: a path with slashes, from the working directory if it is
// beneath that. What helm template wrote is shown on the template, whose lines are not known.
func (f Finding) source() (path string, line int) {
	if f.File == manifest.StandardInput {
		return f.Template, 0
	}
	path = f.File
	if dir, err := os.Getwd(); err == nil && filepath.IsAbs(path) {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			path = relative
		}
	}
	return strings.TrimPrefix(filepath.ToSlash(path), "./"), f.Line
}

// hostedText is Text, with the place where the host cannot show it.
func (f Finding) hostedText() string {
	if f.File == manifest.StandardInput {
		return f.Place() + ": " + f.Text()
	}
	return f.Text()
}

var (
	githubLevels  = map[Level]string{Error: "error", Warning: "warning", Unknown: "notice"}
	escapeMessage = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeValue   = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotation returns the workflow command with which GitHub Actions shows a finding on its line.
func (f Finding) Annotation() string {
	properties := "title=" + escapeValue.Replace("bulkhead "+f.Rule)
	if path, line := f.source(); path != "" {
		properties += ",file=" + escapeValue.Replace(path)
		if line > 0 {
			properties += fmt.Sprintf(",line=%d", line)
		}
	}
	return fmt.Sprintf("::%s %s::%s", githubLevels[f.Level], properties, escapeMessage.Replace(f.hostedText()))
}

// The part of SARIF 2.1.0 that a result needs.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifRule struct {
		ID string `json:"id"`
	}
	sarifInvocation struct {
		ExecutionSuccessful bool          `json:"executionSuccessful"`
		Notifications       []sarifNotice `json:"toolExecutionNotifications"`
	}
	sarifNotice struct {
		Level   string `json:"level"`
		Message struct {
			Text string `json:"text"`
		} `json:"message"`
	}
	sarifResult struct {
		RuleID string `json:"ruleId"`
		sarifNotice
		Locations []sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

var sarifLevels = map[Level]string{Error: "error", Warning: "warning", Unknown: "note"}

// Brackets make a link in SARIF's plain text.
var escapeSARIF = strings.NewReplacer(`](`, `\](`)

func notice(level Level, text string) sarifNotice {
	n := sarifNotice{Level: sarifLevels[level]}
	n.Message.Text = escapeSARIF.Replace(text)
	return n
}

// WriteSARIF writes a result as SARIF 2.1.0. Each finding has a location, without which GitHub refuses the whole file.
func (r *Result) WriteSARIF(w io.Writer) error {
	invocation := sarifInvocation{r.Incomplete == "", []sarifNotice{notice(Unknown, "Not checked: "+strings.Join(r.NotChecked, ", "))}}
	if r.Incomplete != "" {
		invocation.Notifications = append(invocation.Notifications, notice(Error, r.Incomplete))
	}
	run := sarifRun{Invocations: []sarifInvocation{invocation}, Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Rules = "bulkhead", []sarifRule{}
	for _, f := range r.Findings {
		if !slices.Contains(driver.Rules, sarifRule{f.Rule}) {
			driver.Rules = append(driver.Rules, sarifRule{f.Rule})
		}
		path, line := f.source()
		uri := url.URL{Path: path}
		if path == "" {
			uri.Path = "-"
		} else if filepath.IsAbs(filepath.FromSlash(path)) {
			uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(path, "/")
		}
		var location sarifLocation
		location.Physical.Artifact.URI, location.Physical.Region.StartLine = uri.String(), max(line, 1)
		run.Results = append(run.Results, sarifResult{f.Rule, notice(f.Level, f.hostedText()), []sarifLocation{location}})
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}
