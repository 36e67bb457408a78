package group

import (
	"cmp"
	"errors"
	"os"
	"time"

	"trailgate/dirchk"
	"trailgate/internal/mapping"
	"trailgate/internal/message"
	"trailgate/internal/report"
	"trailgate/params"
)

// errChecked ends a process that has CHECKPARAMS, once its Setup has found no fault.
var errChecked = errors.New("the parameters are good")

// ParamFile returns the path of the group's parameter file.
func (p *Process) ParamFile() string { return cmp.Or(p.paramFile, p.Home.ParamFile(p.Name)) }

// Adopt takes over what all kinds of group set in the same way. Every Setup calls it.
func (p *Process) Adopt(settings *params.Common) error {
	p.Log.Settings(settings.File)
	if err := CheckBatch(p.Group(), settings); err != nil {
		return err
	}
	for _, v := range settings.Environment {
		if err := os.Setenv(v.Name, v.Value); err != nil {
			return message.Finalf(message.BadParameters, "%s: SETENV of %q: %w", settings.Path, v.Name, err)
		}
	}
	// Go has read TZ by now, and does not look again.
	if settings.Zone != nil {
		time.Local = settings.Zone
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.settings, p.Discards = settings, report.OpenDiscards(p.Home, p.Name, settings.DiscardFile)
	return nil
}

// CheckBatch makes sure that a group and its parameter file agree on whether it is a batch run.
func CheckBatch(g dirchk.Group, settings *params.Common) error {
	word := "SOURCEISTABLE"
	if g.Kind == dirchk.Replicat {
		word = "SPECIALRUN"
	}
	switch {
	case settings.Batch && !g.Task:
		return message.Finalf(message.BadParameters, "%s: it has %s, but %s was added to keep a checkpoint; remove that word, or DELETE the group and run ADD %s %[3]s, %[2]s",
			settings.Path, word, g.Name, g.Kind.Program())
	case !settings.Batch && g.Task:
		return message.Finalf(message.BadParameters, "%s: it lacks %s, so it is for a group with a checkpoint, and %s is none; add that word, or ADD such a group",
			settings.Path, word, g.Name)
	default:
		return nil
	}
}

// NewMapping returns the TABLE or MAP statements of a group, which tell log what is amiss.
func NewMapping(g dirchk.Group, tables params.Tables, log message.Logger) *mapping.Mapping {
	stage := mapping.FromTrail
	if g.Kind == dirchk.Extract {
		stage = mapping.FromSource
	}
	m := mapping.New(tables, stage)
	m.Warn = func(text string) { log.Warnf(message.ParameterNotice, "%s", text) }
	m.Environment = mapping.Environment{GroupName: g.Name, GroupType: g.Kind.Program(), GroupDescription: g.Description}
	return m
}
