package bootstrap

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"bulkhead.dev/bulkhead/api/v1alpha1"
)

// Repair tightens one file. It can't express a loosening: it only takes permissions away, or gives the file to root.
type Repair struct {
	Path  string   `json:"path"`
	Rules []string `json:"rules"`
	// Change describes the repair.
	Change string `json:"change"`

	Revoke      fs.FileMode `json:"-"`
	ToRootUser  bool        `json:"-"`
	ToRootGroup bool        `json:"-"`
}

// Leftover is a file that falls short of a rule, or can't be seen, and is left as it is.
type Leftover struct {
	Rule    string           `json:"rule"`
	Outcome v1alpha1.Outcome `json:"outcome"`
	Detail  string           `json:"detail"`
}

// PlanRepairs returns what would make the files meet the rules, and what can't be mended without harm.
func (i *Inspection) PlanRepairs(rules []v1alpha1.BootstrapRule) ([]Repair, []Leftover) {
	repairs, leftovers := []Repair{}, []Leftover{}
	for _, rule := range rules {
		if rule.Files == nil {
			continue
		}
		for _, config := range i.configsOf(rule.Component) {
			files, unseen := i.examine(rule, config)
			for _, err := range unseen {
				leftovers = append(leftovers, Leftover{rule.ID, v1alpha1.OutcomeUnknown, err.Error()})
			}
			for _, f := range slices.DeleteFunc(files, file.holds) {
				if harm := i.harm(f, rule); harm != "" {
					leftovers = append(leftovers, Leftover{rule.ID, v1alpha1.OutcomeFail, f.faults(rule.Files) + ", but " + harm})
				} else {
					repairs = withRepair(repairs, f, rule.ID)
				}
			}
		}
	}
	return repairs, slices.Compact(leftovers)
}

// harm says why a file must not be mended, if there is a reason.
func (i *Inspection) harm(f file, rule v1alpha1.BootstrapRule) string {
	if f.wrongOwner && !among(0, rule.Files.Owners, i.machine.UserID) || f.wrongGroup && !among(0, rule.Files.Groups, i.machine.GroupID) {
		return "files are only ever given to root"
	}
	for _, config := range i.configs {
		user := config.NonRootUID
		owns, uses := f.owner.UID == user, config.Component == rule.Component
		// This also keeps a user from having any file tightened by running a program of a component's name.
		if user != 0 && (owns && f.wrongOwner || !owns && uses) {
			return fmt.Sprintf("%s runs as user %d, and could lose its access", config.Component, user)
		}
	}
	return ""
}

// withRepair keeps to one repair a file, however many rules cover it.
func withRepair(repairs []Repair, f file, rule string) []Repair {
	at := slices.IndexFunc(repairs, func(r Repair) bool { return r.Path == f.path })
	if at < 0 {
		at, repairs = len(repairs), append(repairs, Repair{Path: f.path})
	}
	r := &repairs[at]
	r.Rules = slices.Compact(append(r.Rules, rule))
	r.Revoke |= f.excess
	r.ToRootUser = r.ToRootUser || f.wrongOwner
	r.ToRootGroup = r.ToRootGroup || f.wrongGroup

	var changes []string
	if r.Revoke != 0 {
		changes = append(changes, fmt.Sprintf("mode %04o to %04o", f.mode, f.mode&^r.Revoke))
	}
	if r.ToRootUser {
		changes = append(changes, fmt.Sprintf("owner %d to root", f.owner.UID))
	}
	if r.ToRootGroup {
		changes = append(changes, fmt.Sprintf("group %d to root", f.owner.GID))
	}
	r.Change = strings.Join(changes, ", ")
	return repairs
}
