// Package testkit has the few helpers that the tests of many packages share.
package testkit

import (
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// Must returns value, and panics with err. It is for steps that only set a test up.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check panics with err, unless it is nil.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Equal ends the test with the difference between want and got, if there is one.
func Equal[T any](t testing.TB, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

// ErrorHas ends the test unless the text of err holds each of parts.
func ErrorHas(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v; want one with %q", err, part)
		}
	}
}

// patience is long, since it is spent only by a test that fails.
const patience = 2 * time.Minute

// Eventually returns once holds does, or else ends the test.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

var update = flag.Bool("update", false, "write the golden files again")

// Updating reports whether the tests were run with -update.
func Updating() bool { return *update }

// Golden compares got with a file, or with -update writes it there.
func Golden(t testing.TB, path, got string) {
	t.Helper()
	if Updating() {
		Check(os.WriteFile(path, []byte(got), 0o600))
	}
	Equal(t, string(Must(os.ReadFile(path))), got)
}
