package group

import (
	"time"

	"trailgate/dirchk"
	"trailgate/dirdat/change"
	"trailgate/internal/message"
)

// A Threshold is where BEGIN, ATCSN and AFTERCSN have a group start. Commit times do not
// always rise, so the first transaction that reaches it opens the way for all that follow.
type Threshold struct {
	begin time.Time
	start dirchk.StartOptions
}

// Threshold returns the one of the parameter file and of START, and of begin if that is later.
func (p *Process) Threshold(begin time.Time) Threshold {
	if p.settings.Bounds.Begin.After(begin) {
		begin = p.settings.Bounds.Begin
	}
	t := Threshold{begin: begin, start: p.Group().Start}
	if t.start.CSN != "" {
		word := map[bool]string{false: "before", true: "up to"}[t.start.After]
		p.Log.Infof(message.BoundReached, "Transactions %s CSN %s are passed over.", word, t.start.CSN)
	}
	return t
}

// Holds reports whether there is a threshold at all.
func (t Threshold) Holds() bool { return !t.begin.IsZero() || t.start.CSN != "" }

// Reached reports whether a transaction lies at or beyond the threshold.
func (t Threshold) Reached(tx *change.Transaction) (bool, error) {
	if tx.CommitTime.Before(t.begin) || t.start.CSN == "" {
		return !tx.CommitTime.Before(t.begin), nil
	}
	order, ok := change.CompareCSN(tx.CSN, []byte(t.start.CSN))
	if !ok {
		return false, message.Finalf(message.BoundReached, "the CSN %q of a transaction cannot be compared with %s; position the group with ALTER instead", tx.CSN, t.start.CSN)
	}
	return order > 0 || order == 0 && !t.start.After, nil
}

// WarnIfJoined is for the first transaction that reaches a threshold.
func (p *Process) WarnIfJoined(tx *change.Transaction) {
	if tx.Joined {
		p.Log.Warnf(message.BoundReached, "%s begins with the transaction of CSN %s, which may join several of the source's. "+
			"Changes from before the time or CSN that was asked for can be among them.", p.title(), tx.CSN)
	}
}

// Adjoins reports whether all that follows a snapshot lies at or beyond the threshold.
func (t Threshold) Adjoins(snapshot *change.Transaction) (bool, error) {
	t.start.After = false
	return t.Reached(snapshot)
}

// Passed reports whether a transaction lies beyond the END of the parameter file, and then says so.
func (p *Process) Passed(commitTime time.Time) bool {
	end := p.settings.Bounds.End
	if end.IsZero() || commitTime.Before(end) {
		return false
	}
	p.Log.Infof(message.BoundReached, "%s has reached END %s.", p.title(), end.Local().Format(time.DateTime))
	return true
}
