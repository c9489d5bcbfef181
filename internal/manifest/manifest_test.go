package manifest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const clean = "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: |\n    é\n    b\n---\napiVersion: v1\nkind: Secret\n"

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want, err := Parse("clean", []byte(clean))
	if err != nil || len(want) != 2 {
		t.Fatal(want, err)
	}
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"CRLF": windows, "BOM": "\ufeff" + clean, "UTF-16": powerShell, "empty documents": "# note\n---\n---\n" + clean + "---\n",
	} {
		got, err := Parse(name, []byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	for text, want := range map[string]string{
		clean + "kind: Pod\n": `key "kind" already set`,
		clean + "---\na: b\n": "f.yaml: document 3: apiVersion and kind are required",
	} {
		if _, err := Parse("f.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
