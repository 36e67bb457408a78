package home

import (
	"os"
	"path/filepath"
	"testing"

	"trailgate/internal/testkit"
)

func withFiles(t *testing.T, files map[string]string) Home {
	h := testkit.Must(At(t.TempDir()))
	for name, text := range files {
		testkit.Check(os.MkdirAll(filepath.Dir(h.Path(name)), 0o700))
		testkit.Check(os.WriteFile(h.Path(name), []byte(text), 0o700))
	}
	return h
}

func TestFindGoesByFlagVariableLinkAndDirectory(t *testing.T) {
	linked, elsewhere := withFiles(t, map[string]string{"ggsci": "", "dirprm/mgr.prm": ""}), withFiles(t, map[string]string{"ggsci": ""})
	find := func(flag string, calledIn Home) string { return testkit.Must(Find(flag, calledIn.Path("ggsci"))).Dir }
	t.Setenv(Variable, "/by/variable")
	testkit.Equal(t, "/by/flag", find("/by/flag", linked))
	testkit.Equal(t, "/by/variable", find("", linked))
	t.Setenv(Variable, "")
	testkit.Equal(t, linked.Dir, find("", linked))
	testkit.Equal(t, testkit.Must(os.Getwd()), find("", elsewhere))
}

func TestEverySpellingOfATrailHasOneName(t *testing.T) {
	h := Home{Dir: "/ogg"}
	for _, path := range []string{"dirdat/aa", "./dirdat//aa", "/ogg/dirdat/aa", "../ogg/dirdat/aa"} {
		testkit.Equal(t, "./dirdat/aa", h.TrailName(path))
	}
	testkit.Equal(t, "/spool/aa", h.TrailName("../spool/aa"))
}

func TestACheckoutOrAGoldenGateHomeIsLeftAlone(t *testing.T) {
	for file, want := range map[string]string{
		"dirdat/doc.go":      "holds Trailgate's source code",
		"dirchk/EXT1.cpe":    "seems to be a GoldenGate home",
		"dirdat/lt000017":    "seems to be a GoldenGate home",
		"dirdat/aa000000001": "seems to be a GoldenGate home",
	} {
		h := withFiles(t, map[string]string{file: "something of theirs"})
		testkit.ErrorHas(t, h.Prepare(), want)
		testkit.Equal(t, 1, len(testkit.Must(os.ReadDir(h.Dir))))
	}
}

func TestTheIDIsMadeOnceAndVersion1StillOpens(t *testing.T) {
	fresh := withFiles(t, nil)
	id := testkit.Must(fresh.ID(t.Context()))
	testkit.Equal(t, id, testkit.Must(fresh.ID(t.Context())))
	stored := withFiles(t, map[string]string{"dirchk/home.id": string(testkit.Must(os.ReadFile("testdata/version1.id")))})
	testkit.Equal(t, "903c8720", testkit.Must(stored.ID(t.Context())))
}
