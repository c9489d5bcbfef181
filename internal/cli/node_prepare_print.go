package cli

import (
	"fmt"
	"io"
	"strings"

	"bulkhead.dev/bulkhead/internal/userns"
	"bulkhead.dev/bulkhead/internal/userns/prepare"
)

type printedSteps struct {
	*prepare.Plan `json:",inline"`
	// Text is the script or the user data. It is empty after a refusal.
	Text string `json:"text"`
}

// printSteps reads no machine unless told to: the one that it runs on is most likely a laptop.
func (c *nodePrepare) printSteps(a *app, options userns.Options, fromRoot bool) error {
	if c.print != "shell" && c.print != "cloud-init" {
		return fmt.Errorf("--print %q is not one of shell, cloud-init", c.print)
	}
	m, node := prepare.NewNode(options)
	if fromRoot {
		root, err := c.open()
		if err != nil {
			return err
		}
		defer root.Close()
		if m, err = root.Machine(userns.Programs()...); err != nil {
			return err
		}
		node = userns.Read(m, options)
	}
	plan, text, err := prepare.Script(m, node, c.request)
	if err == nil && text != "" && c.print == "cloud-init" {
		text, err = prepare.CloudInit(text)
	}
	switch {
	case err != nil:
		return err
	case a.output == "json":
		return findingsIf(plan.Refusal != nil, a.print(printedSteps{plan, text}, nil))
	case plan.Refusal != nil: // standard output is on its way into a file
		a.notef("Refused: %s\nfix: %s", strings.ReplaceAll(plan.Refusal.Reason, "\n", " "), plan.Refusal.Fix)
		return errFindings
	}
	for _, note := range plan.Notes {
		a.notef("Note: %s", note)
	}
	_, err = io.WriteString(a.out, text)
	return err
}
