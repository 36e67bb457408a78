package shell

import (
	"context"
	"math"
	"time"

	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/params"
)

// readOneGroup reads the name of a group, with no wildcard.
func readOneGroup(a *params.Args) string {
	name := a.GroupName()
	if err := dirchk.CheckName(name); err != nil {
		a.Fail(err.Error())
	}
	return name
}

// An addition is the arguments of ADD EXTRACT or ADD REPLICAT.
type addition struct {
	dirchk.Group
	beginsNow, hasSeqno, hasRBA bool
}

// options returns those that both commands take.
func (add *addition) options(a *params.Args) params.Options {
	return notBuilt(a, params.Options{
		"BEGIN":    func() { add.beginsNow = a.Peek(0) == "NOW"; add.Input.Begin = a.Time() },
		"EXTSEQNO": func() { add.hasSeqno, add.Input.Current.Seqno = true, readSeqno(a) },
		"EXTRBA":   func() { add.hasRBA, add.Input.Current.RBA = true, dirdat.RBA(a.Int(0, math.MaxInt)) },
		"DESC":     func() { add.Description = a.Text("a description in quotes") },
	}, "PARAMS", "REPORT")
}

func readSeqno(a *params.Args) dirdat.Seqno { return dirdat.Seqno(a.Int(0, int(dirdat.MaxSeqno))) }

func (add *addition) checkTrailPosition(a *params.Args) {
	switch {
	case add.hasRBA && !add.hasSeqno:
		a.Fail("EXTRBA needs EXTSEQNO, which names the file that it lies in")
	case add.hasSeqno && !add.Input.Begin.IsZero():
		a.Fail("BEGIN and EXTSEQNO both say where to start; write one of them")
	}
}

func readAddExtract(a *params.Args) action {
	add := &addition{Group: dirchk.Group{Name: readOneGroup(a), Kind: dirchk.Pump}}
	options := notBuilt(a, add.options(a), "SCN", "LSN", "EOF", "SOURCEISTABLE", "EXTFILESOURCE")
	options["TRANLOG"] = func() { add.Kind = dirchk.Extract }
	options["INITIALLOAD"] = func() { add.Capture.InitialLoad = true }
	options["EXTTRAILSOURCE"] = func() { add.Input.Trail = a.Trail() }
	options["INTEGRATED"] = func() { a.NoEffect("each source has one way of capture") }
	options["THREADS"] = func() { a.NoEffect("the database merges its own logs"); a.Int(1, math.MaxInt) }
	options["PASSIVE"] = func() { a.Refuse("a peer can start nothing; add a pump that sends with RMTHOST") }
	options["VAM"] = func() { a.Refuse("Trailgate loads no plug-ins; write TRANLOG") }
	a.Options(options)

	captures := add.Kind == dirchk.Extract
	switch {
	case a.Faulty():
	case captures == (add.Input.Trail != ""):
		a.Fail("ADD EXTRACT needs either TRANLOG, to capture from a database, or EXTTRAILSOURCE and a trail, for a pump")
	case !captures && add.Capture.InitialLoad:
		a.Fail("INITIALLOAD belongs to the extract that has TRANLOG; a pump sends whatever its trail holds")
	case !captures:
		add.checkTrailPosition(a)
	case add.hasSeqno || add.hasRBA:
		a.Fail("EXTSEQNO and EXTRBA are places in a trail; with TRANLOG write BEGIN NOW")
	case !add.beginsNow && !add.Input.Begin.IsZero():
		a.Fail("BEGIN at a time " + params.NotBuilt + " with TRANLOG; write BEGIN NOW, and INITIALLOAD for the rows that exist")
	default:
		add.Input, add.Capture.Begin = dirchk.Input{}, time.Now()
	}
	return add.run
}

func readAddReplicat(a *params.Args) action {
	add := &addition{Group: dirchk.Group{Name: readOneGroup(a), Kind: dirchk.Replicat}}
	options := notBuilt(a, add.options(a), "INTEGRATED", "PARALLEL", "COORDINATED", "MAXTHREADS", "EXTFILE", "SPECIALRUN")
	options["EXTTRAIL"] = func() { add.Input.Trail = a.Trail() }
	options["NODBCHECKPOINT"] = func() {}
	options["CHECKPOINTTABLE"] = func() { a.NoEffect("a replicat that writes files keeps its checkpoint in the home"); a.TableName() }
	if a.Options(options); !a.Faulty() && add.Input.Trail == "" {
		a.Fail("ADD REPLICAT needs EXTTRAIL and the trail to read, as in EXTTRAIL ./dirdat/bb")
	}
	add.checkTrailPosition(a)
	return add.run
}

func (add *addition) run(ctx context.Context, s *Shell) error {
	if err := s.home.Prepare(); err != nil {
		return err
	}
	if add.Input.Trail != "" {
		add.Input.Trail = s.home.TrailName(add.Input.Trail)
	}
	if err := s.home.Groups().Add(ctx, &add.Group); err != nil {
		return err
	}
	s.out.line("%s added.", add.Kind.Program())
	return nil
}
