package expr

import (
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	"trailgate/dirdat"
	"trailgate/dirdat/change"
	syntax "trailgate/params/expr"
)

// An Environment is what @GETENV asks of the process. A key whose field is unset is refused when a table is resolved.
type Environment struct {
	// GroupType is EXTRACT or REPLICAT.
	GroupName, GroupType, GroupDescription string
	// Position returns the place in the trail of the record being mapped. A primary extract has none.
	Position func() dirdat.Position
	// Database is the source of a primary extract.
	Database Database
}

// A Database is what 'DBENVIRONMENT' tells.
type Database struct{ Name, Version, User, Server string }

// A Failure is why a record goes to the exceptions routes, as 'LASTERR' tells it.
type Failure struct {
	Number  int
	Message string
	// InMapping makes ERRTYPE MAP, and not DB.
	InMapping bool
}

func (f *Frame) string(text string) change.Value {
	return f.built(change.Text, append(f.arena, text...))
}

func textOf(text func(*Frame) string) term {
	return term{result: ResultOf(textType), eval: func(f *Frame) change.Value { return f.string(text(f)) }}
}

func integerOf(value func(*Frame) int64) term {
	return term{result: longResult, eval: func(f *Frame) change.Value { return f.integer(value(f)) }}
}

func pick(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

var operationNames = [change.OpCount]string{
	change.Insert: "INSERT", change.Update: "SQL COMPUPDATE", change.KeyUpdate: "PK UPDATE", change.Delete: "DELETE",
	change.Truncate: "TRUNCATE", change.DDL: "DDL",
}

func (c *compiler) environment(n *syntax.Node) term {
	switch fact, _ := syntax.FactOf(n); fact {
	case syntax.Operation:
		return textOf(func(f *Frame) string { return operationNames[f.Record.Op] })
	case syntax.ImageName:
		return textOf(func(f *Frame) string { return pick(f.onBefore, "BEFORE", "AFTER") })
	case syntax.TableName:
		return constantText(c.Table.Name.String())
	case syntax.RecordLength:
		return integerOf(func(f *Frame) int64 { return int64(len(f.Record.Before) + len(f.Record.After)) })
	case syntax.JulianNow:
		return integerOf(func(f *Frame) int64 { return julianEpoch + f.clock().UnixMicro() })
	case syntax.RecordsOutput:
		output := c.Output
		return integerOf(func(*Frame) int64 { return *output })
	case syntax.ProcessID:
		return constant(new(Frame).integer(int64(os.Getpid())), countResult)
	case syntax.ErrorNumber, syntax.ErrorText, syntax.ErrorType:
		return lastError(fact)
	case syntax.PlaceInTransaction, syntax.TrailSeqno, syntax.TrailRBA:
		return c.inTrail(n, fact)
	case syntax.CommitTime, syntax.CSN, syntax.XID, syntax.LagMinutes, syntax.LagSeconds, syntax.LagMilliseconds:
		return c.ofTransaction(fact)
	case syntax.GroupDescription:
		return constantText(c.Environment.GroupDescription)
	case syntax.Variable:
		value, set := os.LookupEnv(n.Args[1].Text)
		if !set {
			return c.fail(n, "the environment variable %s is not set; export it before the manager starts, or write SETENV", n.Args[1].Text)
		}
		return constantText(value)
	default:
		if value := c.setting(fact); value != "" {
			return constantText(value)
		}
		return c.fail(n, "this group cannot tell '%s'; remove it, or have the extract pass it on with TOKENS", strings.ToUpper(n.Args[1].Text))
	}
}

// setting returns a fact that holds as long as the process runs, or "" if it is not known.
func (c *compiler) setting(fact syntax.Fact) string {
	switch e := c.Environment; fact {
	case syntax.HostName:
		host, _ := os.Hostname()
		return host
	case syntax.UserName:
		if current, err := user.Current(); err == nil {
			return current.Username
		}
		return strconv.Itoa(os.Getuid())
	default:
		return map[syntax.Fact]string{
			syntax.GroupName: e.GroupName, syntax.GroupType: e.GroupType, syntax.DatabaseName: e.Database.Name,
			syntax.DatabaseVersion: e.Database.Version, syntax.DatabaseUser: e.Database.User, syntax.DatabaseServer: e.Database.Server,
		}[fact]
	}
}

func lastError(fact syntax.Fact) term {
	if fact == syntax.ErrorNumber {
		return integerOf(func(f *Frame) int64 {
			if f.Failure == nil {
				return 0
			}
			return int64(f.Failure.Number)
		})
	}
	return textOf(func(f *Frame) string {
		if f.Failure == nil {
			return ""
		}
		return pick(fact == syntax.ErrorText, f.Failure.Message, pick(f.Failure.InMapping, "MAP", "DB"))
	})
}

func (c *compiler) inTrail(n *syntax.Node, fact syntax.Fact) term {
	switch position := c.Environment.Position; {
	case position == nil:
		return c.fail(n, "'%s' is known only to a group that reads a trail; move this to the pump or the replicat", strings.ToUpper(n.Args[1].Text))
	case fact == syntax.TrailSeqno:
		return integerOf(func(*Frame) int64 { return int64(position().Seqno) })
	case fact == syntax.TrailRBA:
		return integerOf(func(*Frame) int64 { return int64(position().RBA) })
	}
	return textOf(func(f *Frame) string {
		return pick(f.Record.Index == 0, pick(f.Record.Last, "WHOLE", "BEGIN"), pick(f.Record.Last, "END", "MIDDLE"))
	})
}

var (
	noTransaction = invalid("the record's transaction is not known")
	noCSN         = invalid("the source gave this record no CSN; test for that with @COLTEST (…, INVALID)")
)

func (c *compiler) ofTransaction(fact syntax.Fact) term {
	t := term{result: ResultOf(textType), mayBeCSN: fact == syntax.CSN}
	var read func(*Frame, *change.Transaction) change.Value
	switch fact {
	case syntax.CSN:
		read = func(_ *Frame, tx *change.Transaction) change.Value { return textOr(tx.CSN, noCSN) }
	case syntax.XID:
		read = func(_ *Frame, tx *change.Transaction) change.Value { return textOr(tx.XID, null) }
	case syntax.CommitTime:
		t.result = ResultOf(change.Type{Kind: change.Timestamp, Scale: 6})
		read = func(f *Frame, tx *change.Transaction) change.Value {
			m := localMoment(tx.CommitTime.Truncate(time.Microsecond))
			return f.encoded(f.arena.AppendTimestamp(m.wall, int32(m.nanos)))
		}
	default:
		unit := map[syntax.Fact]time.Duration{syntax.LagMinutes: time.Minute, syntax.LagSeconds: time.Second, syntax.LagMilliseconds: time.Millisecond}[fact]
		t.result = longResult
		read = func(f *Frame, tx *change.Transaction) change.Value {
			return f.integer(int64(max(f.clock().Sub(tx.CommitTime), 0) / unit))
		}
	}
	t.eval = func(f *Frame) change.Value {
		if f.Record.Tx == nil {
			return noTransaction
		}
		return read(f, f.Record.Tx)
	}
	return t
}

func textOr(text []byte, otherwise change.Value) change.Value {
	if len(text) == 0 {
		return otherwise
	}
	return textValue(text)
}
