package postgres

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"trailgate/internal/message"
)

// expectLogged checks that there is one message with code for each phrase, in order.
func (r *rig) expectLogged(code message.Code, phrases ...string) {
	r.Helper()
	texts := r.log.Texts(code)
	if len(texts) != len(phrases) {
		r.Fatalf("messages %s: got %q, want %d", code, texts, len(phrases))
	}
	for i, text := range texts {
		contains(r.T, text, phrases[i])
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q lacks %q", text, phrase)
		}
	}
}

func isFinal(t *testing.T, err error, code message.Code, phrases ...string) {
	t.Helper()
	isCoded(t, err, code, false, phrases)
}

func isTransient(t *testing.T, err error, code message.Code, phrases ...string) {
	t.Helper()
	isCoded(t, err, code, true, phrases)
}

func isCoded(t *testing.T, err error, wantCode message.Code, wantTransient bool, phrases []string) {
	t.Helper()
	if code, transient := message.Classify(err); err == nil || code != wantCode || transient != wantTransient {
		t.Fatalf("got %s (transient %v): %v; want %s (transient %v)", code, transient, err, wantCode, wantTransient)
	}
	if contains(t, err.Error(), phrases...); strings.Contains(err.Error(), "s3cret") {
		t.Errorf("%q shows the password", err)
	}
}
