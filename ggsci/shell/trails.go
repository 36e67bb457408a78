package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"trailgate/dirchk"
	"trailgate/ggsci/shell/layout"
	"trailgate/ggsci/shell/reply"
	"trailgate/params"
)

const (
	defaultMegabytes = 500
	mostMegabytes    = 2000
)

// A trailKind tells EXTTRAIL from RMTTRAIL, whose commands are otherwise the same.
type trailKind struct{ remote bool }

var localTrail, remoteTrail = trailKind{remote: false}, trailKind{remote: true}

func (k trailKind) String() string { return layout.TrailType(k.remote) }

func (k trailKind) readAdd(a *params.Args) action {
	output := dirchk.Output{Trail: a.Trail(), Remote: k.remote, Megabytes: defaultMegabytes}
	writer := named(params.ExtractGroup, "")
	a.Options(params.Options{
		"EXTRACT":   func() { writer.Name = readOneGroup(a) },
		"MEGABYTES": func() { output.Megabytes = a.Int(1, mostMegabytes) },
		"SEQNO":     func() { output.Current.Seqno = readSeqno(a) },
	})
	if writer.Name == "" {
		a.Fail(fmt.Sprintf("ADD %v needs EXTRACT and the group that writes the trail", k))
	}
	return func(ctx context.Context, s *Shell) error {
		output.Trail = s.home.TrailName(output.Trail)
		g, err := s.load(writer)
		if err != nil {
			return err
		}
		// A script that is run again should hear "already exists", even from a group that is running by now.
		if err := s.checkNewOutput(g, output); err != nil {
			return err
		}
		err = s.home.Groups().Change(ctx, g.Name, func(g *dirchk.Group) error {
			err := s.checkNewOutput(g, output)
			g.Output = output
			return err
		})
		if err == nil {
			s.out.record(reply.ATrail, output.Trail, reply.Added)
			s.out.line("%v added.", k)
		}
		return stopFirst(err)
	}
}

func (s *Shell) checkNewOutput(g *dirchk.Group, output dirchk.Output) error {
	kind := trailKind{output.Remote}
	switch {
	case g.Task:
		return fmt.Errorf("%s is a task, which has no trail; write EXTFILE or RMTFILE in its parameter file", g.Title())
	case g.Kind == dirchk.Extract && output.Remote:
		return fmt.Errorf("RMTTRAIL for an extract that captures %s; give %s an EXTTRAIL, and add a pump with EXTTRAILSOURCE", params.NotBuilt, g.Name)
	case g.Kind == dirchk.Pump && !output.Remote:
		return fmt.Errorf("EXTTRAIL for a pump %s; give %s an RMTTRAIL", params.NotBuilt, g.Name)
	case g.Output.Trail == output.Trail:
		return fmt.Errorf("%v %s already exists", kind, output.Trail)
	case g.Output.Trail != "":
		return fmt.Errorf("%s already writes %s, and a second trail %s; add a pump that reads the first", g.Title(), g.Output.Trail, params.NotBuilt)
	case output.Remote:
		return nil // two pumps may write trails of one name in different homes
	}
	others, err := s.home.Groups().List()
	for _, other := range others {
		if other.Output.Trail == output.Trail && !other.Output.Remote {
			return fmt.Errorf("%v %s already exists, and %s writes it; give %s a trail of its own", kind, output.Trail, other.Title(), g.Name)
		}
	}
	return err
}

func stopFirst(err error) error {
	if errors.Is(err, dirchk.ErrRunning) {
		return fmt.Errorf("%w; STOP it first", err)
	}
	return err
}

// writers returns the groups that write a trail of this kind which pattern matches.
func (k trailKind) writers(s *Shell, pattern string) ([]dirchk.Status, error) {
	name, wild := s.home.TrailName(pattern), strings.ContainsAny(pattern, "*?")
	found, err := s.find(named(params.ExtractGroup, "*"))
	found = slices.DeleteFunc(found, func(g dirchk.Status) bool {
		matches := pattern == "*" || g.Output.Trail == name || wild && params.MatchWildcard(name, g.Output.Trail)
		return g.Output.Trail == "" || g.Output.Remote != k.remote || !matches
	})
	switch {
	case len(found) > 0 || err != nil:
	case wild:
		s.out.line("No %v found.", k)
	default:
		err = fmt.Errorf("%v %s does not exist; INFO %[1]v * lists those that do", k, name)
	}
	return found, err
}

func (k trailKind) readInfo(a *params.Args) action {
	pattern := "*"
	if a.More() {
		pattern = a.Path()
	}
	return func(_ context.Context, s *Shell) error {
		found, err := k.writers(s, pattern)
		for _, g := range found {
			s.out.data.Trails = append(s.out.data.Trails, reply.TrailOf(g.Group))
			s.out.report(layout.Trail(g.Group))
		}
		return err
	}
}

// readWriters reads a trail and the options of a command, which does something to each group that writes that trail.
func (k trailKind) readWriters(a *params.Args, options params.Options, do func(context.Context, *Shell, *dirchk.Group) error) action {
	pattern := a.Path()
	var only string
	options["EXTRACT"] = func() { only = readOneGroup(a) }
	a.Options(options)
	return func(ctx context.Context, s *Shell) error {
		found, unreadable := k.writers(s, pattern)
		if only != "" && len(found) > 0 {
			if found = slices.DeleteFunc(found, func(g dirchk.Status) bool { return g.Name != only }); len(found) == 0 {
				return fmt.Errorf("EXTRACT %s does not write %s; INFO %v * shows who does", only, pattern, k)
			}
		}
		return s.each(ctx, found, unreadable, func(g dirchk.Status) error { return do(ctx, s, g.Group) })
	}
}

func (k trailKind) readAlter(a *params.Args) action {
	var megabytes int
	options := params.Options{"MEGABYTES": func() { megabytes = a.Int(1, mostMegabytes) }}
	act := k.readWriters(a, options, func(ctx context.Context, s *Shell, g *dirchk.Group) error {
		err := s.home.Groups().Change(ctx, g.Name, func(g *dirchk.Group) error {
			g.Output.Megabytes = megabytes
			return nil
		})
		if err == nil {
			s.out.record(reply.ATrail, g.Output.Trail, reply.Altered)
			s.out.line("%v altered.", k)
		}
		return stopFirst(err)
	})
	if megabytes == 0 {
		a.Fail(fmt.Sprintf("ALTER %v needs MEGABYTES and the new size of a file", k))
	}
	return act
}

func (k trailKind) readDelete(a *params.Args) action {
	return k.readWriters(a, params.Options{}, deleteOutput)
}

func deleteOutput(ctx context.Context, s *Shell, g *dirchk.Group) error {
	var output dirchk.Output
	err := s.home.Groups().Change(ctx, g.Name, func(g *dirchk.Group) error {
		output, g.Output = g.Output, dirchk.Output{}
		return nil
	})
	if err != nil {
		return stopFirst(err)
	}
	s.out.record(reply.ATrail, output.Trail, reply.Deleted)
	s.out.line("Deleted %v %s of %s. Its files stay.", trailKind{output.Remote}, output.Trail, g.Title())
	if !output.Current.Trail.IsZero() {
		s.out.warn(fmt.Sprintf("%s keeps its exact position in that trail; add the same trail again, or it may repeat rows in the next", g.Title()))
	}
	return nil
}
