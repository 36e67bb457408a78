package dirchk

// A State is a group's status as INFO prints it.
type State string

// The states.
const (
	Stopped  State = "STOPPED"
	Starting State = "STARTING"
	Running  State = "RUNNING"
	Abended  State = "ABENDED" // gone without recording a clean stop
)

// A Status is a group's state, with the checkpoint that it was judged by.
type Status struct {
	*Group
	State State
	// PID is that of the group's process, while there is one.
	PID int
}

// Alive reports whether the group has a process.
func (s Status) Alive() bool { return s.State == Starting || s.State == Running }

// Status asks about the lock of g, which was just loaded, without taking it.
func (r Registry) Status(g *Group) (Status, error) {
	pid, held, err := r.FS.Holder(r.LockFile(g.Name, g.Kind))
	switch {
	case err != nil:
		return Status{}, err
	case held && g.Run.Phase != PhaseStarting && (g.Run.PID == pid || pid <= 0):
		return Status{g, Running, pid}, nil
	case held:
		return Status{g, Starting, pid}, nil
	}
	if g.Run.Phase == PhaseStarting || g.Run.Phase == PhaseRunning {
		// It may have stopped cleanly since g was loaded.
		if g, err = r.Load(g.Name); err != nil {
			return Status{}, err
		}
	}
	if g.Run.Phase == "" || g.Run.Phase == PhaseStopped {
		return Status{Group: g, State: Stopped}, nil
	}
	return Status{Group: g, State: Abended}, nil
}
