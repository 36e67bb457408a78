package shell

import (
	"context"
	"errors"
	"fmt"
	"time"

	"trailgate/dirchk"
	"trailgate/ggsci/shell/layout"
	"trailgate/internal/control"
	"trailgate/internal/stats"
	"trailgate/params"
)

// taskOptions are the words with which GoldenGate shows its one-off tasks, of which there are none here.
func taskOptions(a *params.Args) params.Options {
	return notBuilt(a, params.Options{"ALLPROCESSES": func() {}}, "TASKS")
}

func readInfoAll(a *params.Args) action {
	a.Options(taskOptions(a))
	return func(_ context.Context, s *Shell) error {
		_, running, err := s.manager().Running()
		if err != nil {
			return err
		}
		manager := dirchk.Stopped
		if running {
			manager = dirchk.Running
		}
		found, unreadable := s.find(selection{Type: params.AnyGroup, Name: "*"})
		s.out.report(layout.InfoAll(manager, found, time.Now()))
		return unreadable
	}
}

func readInfo(a *params.Args) action {
	detail := false
	options := notBuilt(a, taskOptions(a), "SHOWCH")
	options["DETAIL"] = func() { detail = true }
	sel := readSelection(a, options)
	return func(ctx context.Context, s *Shell) error {
		return s.eachGroup(ctx, sel, func(status dirchk.Status) (err error) {
			g := layout.Group{Status: status}
			if g.Alive() {
				g.Activity, g.Silent = s.activity(ctx, g.Group)
			}
			if !detail {
				s.out.report(layout.Info(g, time.Now()))
				return nil
			}
			g.Unpublished, err = s.stagedRows(g.Group)
			s.out.report(layout.Detail(g, s.home, time.Now()))
			return err
		})
	}
}

// activity asks a process what it is doing. It does not wait long, since INFO is what people use on a hung one.
func (s *Shell) activity(ctx context.Context, g *dirchk.Group) (_ control.Activity, silent bool) {
	ctx, cancel := context.WithTimeout(ctx, s.patience/5)
	defer cancel()
	response, err := control.Call(ctx, s.home.Socket(g.Name), control.Request{Command: control.Status})
	return response.Activity, errors.Is(err, context.DeadlineExceeded)
}

func (s *Shell) stagedRows(g *dirchk.Group) (int64, error) {
	if g.Kind != dirchk.Replicat || s.unpublished == nil {
		return 0, nil
	}
	return s.unpublished(s.home.StageDir(g.Name))
}

func readStatus(a *params.Args) action {
	sel := readSelection(a, taskOptions(a))
	return func(ctx context.Context, s *Shell) error {
		s.out.endLine()
		return s.eachGroup(ctx, sel, func(g dirchk.Status) error {
			s.out.line("%s: %s", title(g.Group), g.State)
			return nil
		})
	}
}

var rates = map[string]layout.Rate{
	"SEC": {Unit: time.Second, Name: "second"}, "MIN": {Unit: time.Minute, Name: "minute"}, "HR": {Unit: time.Hour, Name: "hour"},
}

func readStats(a *params.Args) action {
	var view layout.StatsView
	request := control.Request{Command: control.Stats}
	period := func(p stats.Period) func() { return func() { view.Periods = append(view.Periods, p) } }
	sel := readSelection(a, notBuilt(a, params.Options{
		"TOTAL": period(stats.Total), "DAILY": period(stats.Daily), "HOURLY": period(stats.Hourly), "LATEST": period(stats.Latest),
		"RESET":      func() { request.Reset = true },
		"TABLE":      func() { view.Tables = readTables(a) },
		"TOTALSONLY": func() { view.Tables, view.TotalsOnly = readTables(a), true },
		"REPORTRATE": func() { view.Rate = rates[a.Keyword("SEC", "MIN", "HR")] },
	}, "REPORTCDR", "REPORTDETAIL"))
	return func(ctx context.Context, s *Shell) error {
		return s.eachGroup(ctx, sel, func(g dirchk.Status) error {
			if !g.Alive() {
				return notRunning(g.Group)
			}
			s.out.report(fmt.Sprintf("Sending STATS request to %s ...", title(g.Group)))
			response, err := s.ask(ctx, g.Group, request)
			if err == nil {
				s.out.report(layout.Stats(g.Group, response.Stats, view))
			}
			return err
		})
	}
}

// readTables reads a table's name, or a lone * for all tables.
func readTables(a *params.Args) params.Name {
	if a.Accept("*") {
		return params.Name{Schema: params.NamePart{Text: "*"}, Table: params.NamePart{Text: "*"}}
	}
	return a.TableName()
}
