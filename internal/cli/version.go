package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by make dist. Other builds go by what Go recorded of the module.
var release string

type versionInfo struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func newVersionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this program",
		Example: "  bulkhead version -o json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			info := versionInfo{release, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if build, ok := debug.ReadBuildInfo(); ok {
				info.Version = cmp.Or(release, build.Main.Version)
			}
			return a.print(info, func(p *page) { p.linef("bulkhead %s (%s, %s)", info.Version, info.Go, info.Platform) })
		},
	}
}
