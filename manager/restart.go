package manager

import (
	"time"

	"trailgate/params"
)

type verdict int

const (
	holdOff verdict = iota
	restartNow
	giveUp // said once; holdOff follows until the count is reset
)

// restarts applies AUTORESTART to one group.
type restarts struct {
	// attempts counts those since first.
	attempts int
	first    time.Time
	// since is when the group was last seen to abend, or was last started again.
	since  time.Time
	gaveUp bool
}

func (r *restarts) abended(now time.Time) { r.since = now }

// decide says what to do with a group that is abended now, and counts an attempt if
// it says to make one.
func (r *restarts) decide(rule params.RestartRule, now time.Time) verdict {
	if now.Sub(r.first) >= rule.Reset {
		r.attempts, r.gaveUp = 0, false
	}
	switch {
	case r.gaveUp:
		return holdOff
	case r.attempts > rule.Retries: // the first attempt is not a retry
		r.gaveUp = true
		return giveUp
	case now.Sub(r.since) < rule.Wait:
		return holdOff
	}
	if r.attempts == 0 {
		r.first = now
	}
	r.attempts++
	r.since = now
	return restartNow
}
