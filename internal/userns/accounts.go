package userns

import (
	"slices"
	"strconv"
	"strings"

	"bulkhead.dev/bulkhead/internal/userns/subid"
)

// Account is a user or a group.
type Account struct {
	Name string
	ID   uint64
}

// Users returns the entries of /etc/passwd that kubelet would recognise.
func (n *Node) Users() []Account { return accounts(n.Passwd, 6) }

// Groups returns the entries of /etc/group.
func (n *Node) Groups() []Account { return accounts(n.Group, 4) }

func accounts(f File, leastFields int) []Account {
	var found []Account
	for line := range strings.Lines(string(f.Content)) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) < leastFields || fields[0] == "" || strings.ContainsAny(fields[0][:1], "#+-") {
			continue
		}
		if id, err := strconv.ParseUint(fields[2], 10, 32); err == nil {
			found = append(found, Account{fields[0], id})
		}
	}
	return found
}

// FindAccount returns the first account with the name.
func FindAccount(accounts []Account, name string) (Account, bool) {
	at := slices.IndexFunc(accounts, func(a Account) bool { return a.Name == name })
	if at < 0 {
		return Account{}, false
	}
	return accounts[at], true
}

func (n *Node) hasUser() bool {
	_, found := FindAccount(n.Users(), User)
	return found || n.Probes.RemoteUser
}

// Owners returns who a line of /etc/subuid or /etc/subgid must belong to for shadow 4.13 to list it for kubelet. In
// /etc/subgid a number is compared with the ID of the group of the same name, not with the user's.
func (n *Node) Owners(f File) []string {
	accounts := n.Users()
	if f.Path == SubGIDPath {
		accounts = n.Groups()
	}
	if account, found := FindAccount(accounts, User); found {
		return []string{User, strconv.FormatUint(account.ID, 10)}
	}
	return []string{User}
}

// Granted returns the lines that getsubids lists for kubelet.
func (n *Node) Granted(f File) []subid.Line {
	lines, err := subid.Parse(f.Content)
	if err != nil || f.Link {
		return nil
	}
	owners := n.Owners(f)
	return slices.DeleteFunc(lines, func(line subid.Line) bool { return !line.Valid || !slices.Contains(owners, line.Owner) })
}

// Lines divides a file's lines into those that were meant for kubelet, whether or not shadow sees it that way, and
// those of other owners.
func (n *Node) Lines(f File) (ours, others []subid.Line) {
	users := n.Users()
	owners := n.Owners(n.SubUID)
	// A group's ID that is also another user's is that user's, by the format and from shadow 4.20.
	if group, found := FindAccount(n.Groups(), User); found && f.Path == SubGIDPath &&
		!slices.ContainsFunc(users, func(user Account) bool { return user.ID == group.ID }) {
		owners = append(owners, strconv.FormatUint(group.ID, 10))
	}
	lines, _ := subid.Parse(f.Content) // they say what was meant even then
	for _, line := range lines {
		switch {
		case slices.Contains(owners, subid.Bare(line.Owner)):
			ours = append(ours, line)
		case !line.Comment():
			others = append(others, line)
		}
	}
	return ours, others
}

// Claim is IDs that belong to someone other than kubelet.
type Claim struct {
	Range subid.Range
	// Holder says whose they are, and where that is written.
	Holder string
	// Dormant marks a line that shadow ignores until someone mends it.
	Dormant bool
}

// Claims returns other owners' subordinate IDs, and the IDs of the node's own users and groups.
func (n *Node) Claims() []Claim {
	var claims []Claim
	for _, f := range []File{n.SubUID, n.SubGID} {
		_, others := n.Lines(f)
		for _, line := range others {
			claims = append(claims, Claim{line.Range, line.Owner + ":" + line.Range.String() + " in " + f.Path, !line.Valid})
		}
	}
	for _, user := range n.Users() {
		claims = append(claims, Claim{Range: subid.Range{First: user.ID, Count: 1}, Holder: "the user " + user.Name})
	}
	for _, group := range n.Groups() {
		claims = append(claims, Claim{Range: subid.Range{First: group.ID, Count: 1}, Holder: "the group " + group.Name})
	}
	return claims
}
