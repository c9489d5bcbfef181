// Command bulkhead makes one Kubernetes cluster safe to share.
package main

import (
	"os"

	"bulkhead.dev/bulkhead/internal/cli"
)

func main() { os.Exit(cli.Main()) }
