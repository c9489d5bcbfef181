package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bulkhead.dev/bulkhead/profiles"
)

func TestCommandsWithoutACluster(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", empty)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for _, tc := range []struct {
		line string
		code int
		want string
	}{
		{"profile list", exitHolds, "multitenant-1.0-0"},
		{"profile list --kubernetes v1.37.2", exitHolds, "Supported"},
		{"profile list --kubernetes 1.99", exitFindings, "not 1.99"},
		{"profile list --kubernetes next", exitFailed, `"next" is not a version`},
		{"profile show multitenant-1.0-0", exitHolds, "bulkhead-default-deny"},
		{"profile show typo", exitFailed, "the profiles are: default-1.0-0, multitenant-1.0-0"},
		{"profile diff default-1.0-0 multitenant-1.0-0", exitFindings, "WorkloadPolicy.podSecurity.level"},
		{"profile copy multitenant-1.0-0 ours-2.1-0 --dry-run", exitHolds, "ours-isolated-2.1"},
		{"profile copy multitenant-1.0-0 ours --dry-run", exitFailed, "NAME-MAJOR.MINOR-ENFORCER"},
		{"profile lsit", exitFailed, `unknown command "lsit"`},
		{"status", exitFailed, "no cluster is configured"},
	} {
		for _, format := range []string{"text", "json"} {
			var stdout, stderr bytes.Buffer
			code := Run(t.Context(), strings.Fields("bulkhead "+tc.line+" -o "+format), profiles.Matrix(), &stdout, &stderr)
			if code != tc.code || !strings.Contains(stdout.String()+stderr.String(), tc.want) {
				t.Errorf("%s as %s: exit status %d: %s%s", tc.line, format, code, &stdout, &stderr)
			}
			var object map[string]json.RawMessage
			if format == "json" && code != exitFailed && json.Unmarshal(stdout.Bytes(), &object) != nil {
				t.Errorf("%s: not a JSON object: %s", tc.line, &stdout)
			}
		}
	}
}

func TestControlCharactersAreEscaped(t *testing.T) {
	if got, want := printable("é\x1b[2J\t\u202e\u009b'"), `é\x1b[2J\t\u202e\u009b'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
