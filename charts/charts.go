// Package charts embeds the Helm chart. bulkhead install renders the same files, so its templates use only Go's own
// functions and toJson.
package charts

import "embed"

// Files holds the chart under the directory bulkhead.
//
//go:embed bulkhead
var Files embed.FS
