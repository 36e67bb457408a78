package shell

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"trailgate/internal/vfs"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/commands.md")

func TestMistakesAreNamed(t *testing.T) {
	d := newDesk(t, "")
	d.do("add replicat rlake exttrail aa")
	for line, want := range map[string]string{
		"frobnicate":             "Invalid command. HELP lists the commands.",
		"inof all":               "Invalid command. Its first word is unknown; did you mean INFO?",
		"add extrct e1":          "Invalid command. The word after ADD is unknown; did you mean EXTRACT?",
		"start replcat rlake":    "Invalid command. The word after START is unknown; did you mean REPLICAT?",
		"info trandat s.t":       "Invalid command. The word after INFO is unknown; did you mean TRANDATA?",
		"add":                    "Invalid command. HELP ADD lists what can follow ADD.",
		"info al":                "Group AL does not exist; did you mean ALL?",
		"start rlak":             "Group RLAK does not exist; did you mean RLAKE?",
		"stop extract":           "Group EXTRACT does not exist; put the name of a group, or *, after EXTRACT.",
		"stop all":               "Group ALL does not exist; this command is for groups, and * names them all.",
		"info extract rlake":     "EXTRACT RLAKE does not exist; that is the name of REPLICAT RLAKE.",
		"info rlake detial":      `INFO does not take "detial"; did you mean DETAIL?`,
		"info replicat detial x": `INFO does not take "x"; it knows …`,
		"start":                  "START needs a group's name.",
		"wait * timeout soon":    `TIMEOUT needs a whole number…`,
		"stop a; stop b":         `there is more after the ";"; write one command on a line.`,
		"edit param mgr":         "EDIT PARAMS is not supported in this release; …",
		"!3":                     "! is not supported in this release; …",
		"connect http://h:9000":  "CONNECT is refused: it belongs to Admin Client…",
	} {
		d.want(line, "ERROR: "+want)
	}
}

func TestHelp(t *testing.T) {
	d := newDesk(t, "")
	d.want("help stop mgr", "STOP MANAGER [!]", "    Stops the manager.", "    Groups go on running.", "    It asks first, unless ! is given.")
	d.want("help status extract", "STATUS [EXTRACT|REPLICAT|ER] group", "    Shows the state of groups.")
	d.want("help refresh", "REFRESH is not supported in this release; …")
	d.want("help strt", "ERROR: Invalid command. Its first word is unknown; did you mean START?")
	for line := range strings.Lines(d.do("help")) {
		if len(line) > 90 {
			t.Errorf("too long for the overview: %s", line)
		}
	}
}

func TestEachNameFindsItsOwnRow(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range commands() {
		if found, _ := lookUp(strings.Fields(c.name)); found == nil || found.name != c.name || seen[c.name] {
			t.Errorf("%s finds %v", c.name, found)
		}
		seen[c.name] = true
	}
}

func FuzzInterpret(f *testing.F) {
	for _, c := range commands() {
		f.Add(c.syntax())
	}
	for _, line := range []string{",", ", info all", "'x'", "(", "! !", "info !", "info, all", "add extract ! !", "\x00", "sh"} {
		f.Add(line)
	}
	d := New(Options{})
	d.home.Dir, d.home.FS = f.TempDir(), vfs.OS{}
	f.Fuzz(func(t *testing.T, line string) {
		if st := d.interpret(line); st != nil && (st.act == nil) == (st.fault == nil) {
			t.Errorf("%q has the fault %v", line, st.fault)
		}
	})
}

func TestTheReferenceComesFromTheTable(t *testing.T) {
	const path, marker = "../../docs/commands.md", "<!-- The rest is written by: go test ./ggsci/shell -update -->\n"
	data, err := os.ReadFile(path)
	must(t, err)
	prose, _, _ := strings.Cut(string(data), marker)

	var page strings.Builder
	page.WriteString(prose + marker + "\n## Reference\n")
	for _, section := range sections() {
		fmt.Fprintf(&page, "\n### %s\n\n| Command | What it does |\n|---|---|\n", section.title)
		for _, c := range section.commands {
			fmt.Fprintf(&page, "| `%s` | %s |\n", strings.ReplaceAll(c.syntax(), "|", `\|`), c.help)
		}
	}
	for _, builtLater := range []bool{true, false} {
		title := map[bool]string{true: "Not supported in this release", false: "Refused"}[builtLater]
		fmt.Fprintf(&page, "\n### %s\n\n| Command | Why, or what to do |\n|---|---|\n", title)
		for _, r := range rejections {
			if r.builtLater == builtLater {
				fmt.Fprintf(&page, "| `%s` | %s |\n", strings.Join(r.names, "`, `"), r.instead)
			}
		}
	}
	if *update {
		must(t, os.WriteFile(path, []byte(page.String()), 0o644))
	} else if diff := cmp.Diff(string(data), page.String()); diff != "" {
		t.Errorf("run go test ./ggsci/shell -update:\n%s", diff)
	}
}
