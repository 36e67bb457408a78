package shell

import (
	"context"
	"fmt"
	"strings"

	"trailgate/params"
)

func (c *command) syntax() string { return strings.TrimSpace(c.name + " " + c.arguments) }

func readHelp(a *params.Args) action {
	var topic []string
	for a.More() {
		topic = append(topic, strings.ToUpper(a.Text("a command")))
	}
	return func(_ context.Context, s *Shell) error {
		text := overview()
		if len(topic) > 0 {
			text = explain(topic)
		}
		if text == "" {
			return unknownCommand(topic)
		}
		s.out.report(text)
		return nil
	}
}

func overview() string {
	var text strings.Builder
	for _, section := range sections() {
		text.WriteString(section.title + "\n")
		for _, c := range section.commands {
			summary, _, _ := strings.Cut(c.help, ". ")
			fmt.Fprintf(&text, "  %-23s %s\n", c.name, strings.TrimSuffix(summary, "."))
		}
		text.WriteString("\n")
	}
	return text.String() + "HELP and the first words of a command, as in HELP ADD EXTRACT, shows its syntax.\n"
}

// explain describes the commands that start with topic, or else the one that topic starts with.
func explain(topic []string) string {
	var entries []string
	for _, c := range commands() {
		if c.startsWith(topic) {
			entries = append(entries, c.entry())
		}
	}
	if c, _ := lookUp(topic); len(entries) == 0 && c != nil {
		return c.entry()
	}
	return strings.Join(entries, "\n")
}

func (c *command) entry() string {
	if c.refusal != "" {
		return c.name + " " + c.refusal + ".\n"
	}
	return c.syntax() + "\n    " + strings.ReplaceAll(c.help, ". ", ".\n    ") + "\n"
}
