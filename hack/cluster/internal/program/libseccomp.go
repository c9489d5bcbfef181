package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// An installer is a distribution's way to get libseccomp's headers and pkg-config.
type installer struct {
	tool             string
	refresh, install []string
}

var installers = []installer{
	{tool: "apt-get", refresh: []string{"update"}, install: []string{"install", "-y", "libseccomp-dev", "pkg-config"}},
	{tool: "dnf", install: []string{"install", "-y", "libseccomp-devel", "pkgconf-pkg-config"}},
	{tool: "zypper", install: []string{"--non-interactive", "install", "libseccomp-devel", "pkg-config"}},
	{tool: "pacman", install: []string{"-S", "--needed", "--noconfirm", "libseccomp", "pkgconf"}},
	{tool: "apk", install: []string{"add", "libseccomp-dev", "pkgconf", "linux-headers"}},
}

// ensureLibseccomp provides the one system package that can't be avoided:
// without it, runc refuses every pod that asks for RuntimeDefault.
func ensureLibseccomp(ctx context.Context, progress io.Writer) error {
	if exec.CommandContext(ctx, "pkg-config", "--exists", "libseccomp").Run() == nil {
		return nil
	}
	for _, candidate := range installers {
		if _, err := exec.LookPath(candidate.tool); err == nil {
			return candidate.run(ctx, progress)
		}
	}
	return errors.New("runc needs libseccomp's headers and pkg-config; install them, or use --nodes stand-in")
}

func (i installer) run(ctx context.Context, progress io.Writer) error {
	commandLine := i.tool + " " + strings.Join(i.install, " ")
	if os.Geteuid() != 0 {
		return fmt.Errorf("runc needs libseccomp's headers; as root, run: %s", commandLine)
	}
	fmt.Fprintf(progress, "runc needs libseccomp's headers. Running: %s\n", commandLine)
	if i.refresh != nil {
		// One unreachable repository fails the refresh, yet may not matter to the install.
		_ = exec.CommandContext(ctx, i.tool, i.refresh...).Run()
	}
	cmd := exec.CommandContext(ctx, i.tool, i.install...)
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%sinstall it another way, or use --nodes stand-in", commandLine, err, output)
	}
	return nil
}
