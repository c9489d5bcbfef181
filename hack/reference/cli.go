package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"bulkhead.dev/bulkhead/internal/cli"
)

func cliReference() string {
	var text strings.Builder
	text.WriteString("# Command reference\n\n" +
		"Every command takes kubectl's connection flags, and `-o json`, which always prints an object. The exit status is 0 if all\n" +
		"holds, 1 for findings, and 2 if the command could not run. Linked as `kubectl-bulkhead`, it works as `kubectl bulkhead`.\n" +
		"`bulkhead completion bash|zsh|fish|powershell` prints a script for the shell. `NO_COLOR` turns colour off.\n")
	describeCommand(&text, cli.Commands())
	return text.String()
}

func describeCommand(text *strings.Builder, command *cobra.Command) {
	if command.Example != "" {
		help := command.Long
		if help == "" {
			help = command.Short + "."
		}
		fmt.Fprintf(text, "\n## %s\n\n```text\n%s\n\n%s\n\nExamples:\n%s\n", command.CommandPath(), command.UseLine(), help, command.Example)
		if flags := command.LocalFlags().FlagUsagesWrapped(120); flags != "" {
			text.WriteString("\nFlags:\n" + flags)
		}
		text.WriteString("```\n")
	}
	for _, child := range command.Commands() {
		if !child.Hidden {
			describeCommand(text, child)
		}
	}
}
