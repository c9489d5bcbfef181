package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"bulkhead.dev/bulkhead/api/v1alpha1"
	"bulkhead.dev/bulkhead/profiles"
)

// completeProfiles offers the cluster's profiles, or without a cluster the shipped ones.
func (a *app) completeProfiles(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	var list v1alpha1.SecurityProfileList
	*a.connection.Timeout = "2s"
	if c, err := a.connect(); err == nil && c.List(command.Context(), &list) == nil {
		for _, profile := range list.Items {
			names = append(names, profile.Name)
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	for _, object := range profiles.Objects() {
		if object.GetKind() == v1alpha1.KindSecurityProfile {
			names = append(names, object.GetName())
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// addCompletions goes by names, so that a new command or flag gets them too.
func (a *app) addCompletions(command *cobra.Command) {
	if command.HasParent() && command.Parent().Name() == "profile" && strings.Contains(command.Use, " ") {
		command.ValidArgsFunction = a.completeProfiles
	}
	for flag, complete := range map[string]cobra.CompletionFunc{"profile": a.completeProfiles, "preview": a.completeProfiles, "output": completeFormats} {
		if command.LocalFlags().Lookup(flag) != nil {
			_ = command.RegisterFlagCompletionFunc(flag, complete) // fails only for a flag that has one already
		}
	}
	for _, child := range command.Commands() {
		a.addCompletions(child)
	}
}

func completeFormats(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return formatsOf(command), cobra.ShellCompDirectiveNoFileComp
}
