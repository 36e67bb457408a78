package group

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"trailgate/internal/stats"
	"trailgate/params"
)

// countLook is how often REPORTCOUNT … RECORDS looks at the counts, and so the most often that it reports.
const countLook = 250 * time.Millisecond

// startReporting writes to the report on the schedules of the parameter file, until stop.
func (p *Process) startReporting(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	repeat := func(next func(now time.Time) time.Time, act func()) {
		running.Go(func() {
			for sleepUntil(ctx, next(time.Now())) {
				act()
			}
		})
	}
	on := func(schedules []params.Schedule, act func()) {
		for _, s := range schedules {
			repeat(s.Next, act)
		}
	}
	r := p.settings.Reporting
	on(r.Statistics, p.ReportStatistics)
	on(r.Rollovers, p.Log.Rollover)
	on(p.settings.DiscardFile.Rollovers, p.Discards.Rollover)

	c := &counter{process: p, settings: r, started: time.Now(), lastTime: time.Now()}
	if r.CountRecords > 0 {
		repeat(func(now time.Time) time.Time { return now.Add(countLook) }, c.reportIfCounted)
	} else if r.CountInterval > 0 {
		repeat(func(now time.Time) time.Time { return now.Add(r.CountInterval) }, c.report)
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// sleepUntil goes by the wall clock, which a timer does not follow when it is set, and
// reports whether that time came before the end of ctx.
func sleepUntil(ctx context.Context, at time.Time) bool {
	for ctx.Err() == nil && time.Now().Before(at) {
		select {
		case <-ctx.Done():
		case <-time.After(min(time.Until(at), time.Minute)):
		}
	}
	return ctx.Err() == nil
}

// A counter is REPORTCOUNT.
type counter struct {
	process           *Process
	settings          params.Reporting
	started, lastTime time.Time
	last              uint64
}

func (c *counter) total() (records uint64) {
	for _, table := range c.process.Stats.Report(false).Tables {
		records += table.Counts[stats.Total].Operations()
	}
	return records
}

func (c *counter) reportIfCounted() {
	if every := c.settings.CountRecords; c.total()/every > c.last/every {
		c.report()
	}
}

func (c *counter) report() {
	total, now := c.total(), time.Now()
	text := fmt.Sprintf("%d records processed as of %s", total, now.Format(time.DateTime))
	if c.settings.Rate {
		text += fmt.Sprintf(" (rate %.0f,delta %.0f)", float64(total)/now.Sub(c.started).Seconds(), float64(total-c.last)/now.Sub(c.lastTime).Seconds())
	}
	c.last, c.lastTime = total, now
	c.process.Log.Print(text)
}

// ReportStatistics writes the counts since the start to the report.
func (p *Process) ReportStatistics() {
	counts := p.Stats.Report(false)
	var text strings.Builder
	fmt.Fprintf(&text, "Report at %s (activity since %s)\n", counts.Taken.Format(time.DateTime), counts.Since[stats.Total].Format(time.DateTime))
	for _, table := range counts.Tables {
		c := table.Counts[stats.Total]
		fmt.Fprintf(&text, "From Table %v to %v: inserts %d, updates %d, deletes %d, upserts %d, truncates %d, DDL %d, discards %d\n",
			table.Source, table.Target, c.Inserts, c.Updates, c.Deletes, c.Upserts, c.Truncates, c.DDL, c.Discards)
	}
	if len(counts.Tables) == 0 {
		text.WriteString("No records were processed.\n")
	}
	p.Log.Print(text.String())
}
