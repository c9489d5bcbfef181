package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// maxLiteralBytes keeps a map literal below CEL's limit of 100,000 characters for an expression.
const maxLiteralBytes = 64 << 10

// table is a map of strings compiled into a policy, as many variables as it takes. Policy parameters would do the
// same, but can go stale or deny briefly after an API server restarts.
type table []admissionv1.Variable

func newTable(name string, entries map[string]string) table {
	var t table
	var literal strings.Builder
	flush := func() {
		t = append(t, variable(fmt.Sprintf("%s%d", name, len(t)), "{"+literal.String()+"}"))
		literal.Reset()
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		entry := quote(key) + ": " + quote(entries[key])
		if literal.Len() > 0 && literal.Len()+len(entry) > maxLiteralBytes {
			flush()
		}
		if literal.Len() > 0 {
			literal.WriteString(", ")
		}
		literal.WriteString(entry)
	}
	flush()
	return t
}

// lookup is the value for a key, or the fallback. Both are expressions.
func (t table) lookup(key, fallback string) string {
	for _, part := range slices.Backward(t) {
		fallback = fmt.Sprintf("variables.%s[?%s].orValue(%s)", part.Name, key, fallback)
	}
	return "string(" + fallback + ")"
}
