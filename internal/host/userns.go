package host

import (
	"os"

	"bulkhead.dev/bulkhead/internal/userns"
)

// UserNamespaces reads what the node's files and processes say of user namespaces. It runs no program and needs no
// capability; what it can't read comes out of userns.Check as unknown. Probe adds the rest.
func (r *Root) UserNamespaces(options userns.Options) (*userns.Node, error) {
	m, err := r.Machine(userns.Programs()...)
	if err != nil {
		return nil, err
	}
	return userns.Read(m, options), nil
}

// Live reports whether the root is that of this process, so that its programs are the node's.
func (r *Root) Live() bool {
	here, hereErr := r.root.Stat(".")
	own, ownErr := os.Stat("/")
	return hereErr == nil && ownErr == nil && os.SameFile(here, own)
}
