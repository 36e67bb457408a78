package replicat

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"trailgate/dirdat"
	"trailgate/internal/group"
	"trailgate/params"
	"trailgate/replicat/target"
)

// Setup returns the group.Setup of a replicat that can write to any of targets.
func Setup(targets target.Drivers) group.Setup {
	return func(p *group.Process) (group.Worker, error) {
		settings, err := params.LoadReplicat(p.Home.ParamFile(p.Name), p.Name)
		if err != nil {
			return nil, err
		}
		if err := p.Adopt(&settings.Common); err != nil {
			return nil, err
		}
		properties, err := params.LoadProperties(p.Home.Path(settings.Properties))
		if err != nil {
			return nil, err
		}
		opener, notices, err := Configure(targets, properties, settings.Tables)
		p.Log.Settings(params.File{Path: properties.Path, Echo: properties.Echo, Notices: notices})
		if err != nil {
			return nil, err
		}
		return &worker{process: p, settings: settings, opener: opener}, nil
	}
}

// Configure returns the target that properties describe, for a replicat with those MAP statements. It accounts for
// every key, and touches neither the target nor the home.
func Configure(targets target.Drivers, properties *params.Properties, tables params.Tables) (target.Opener, []params.Notice, error) {
	name, driver := chooseTarget(targets, properties)
	if driver == nil {
		return nil, nil, properties.Err()
	}
	opener := driver(target.Setup{Name: name, Properties: properties, Tables: tables})
	notices, err := properties.Finish()
	if err != nil {
		return nil, notices, err
	}
	return opener, notices, nil
}

var unbuiltTargets = strings.Fields("oci s3 abs gcs fabric_lakehouse fabric_mirrored_database iceberg")

// chooseTarget leaves a fault in properties if it returns no driver.
func chooseTarget(targets target.Drivers, properties *params.Properties) (string, target.Driver) {
	const targetKey, listKey = "gg.target", "gg.handlerlist"
	remedy := "write " + targetKey + "=" + strings.Join(slices.Sorted(maps.Keys(targets)), " or ")
	name := strings.ToLower(properties.String(targetKey, ""))
	switch driver := targets[name]; {
	case properties.Has(listKey):
		properties.Refuse(listKey, "a list of handlers "+params.NotBuilt+"; remove it, and "+remedy)
	case driver != nil:
		return name, driver
	case name == "":
		properties.Refuse(targetKey, "no target is named; "+remedy)
	case slices.Contains(unbuiltTargets, name):
		properties.Refuse(targetKey, name+" "+params.NotBuilt+"; "+remedy)
	default:
		properties.Refuse(targetKey, fmt.Sprintf("unknown target %q; %s", name, remedy))
	}
	return "", nil
}

type worker struct {
	process  *group.Process
	settings *params.Replicat
	opener   target.Opener
	// counted is how far STATS has got. A run that follows a transient error reads part of that again.
	counted dirdat.Position
}

func (w *worker) Run(ctx context.Context) (err error) {
	p, saved := w.process, w.process.Group()
	destination, err := w.opener.Open(ctx, target.Config{
		Group: p.Name, Generation: saved.Generation, Resuming: saved.Delivery.Generation == saved.Generation,
		Home: p.Home.Dir, StateDir: p.Home.StageDir(p.Name), FS: p.Home.FS, Log: p.Log, Now: time.Now,
	})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, destination.Close()) }()
	from, resuming := destination.Durable()
	if !resuming {
		from = target.Progress{Bookmark: saved.Input.Current}
	}
	in, err := p.OpenInput(group.Reading{From: from.Bookmark})
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()

	a := newApplier(w, in, destination, from)
	if a.skips, err = p.OpenSkips(from.Bookmark.Position, a.mapping); err != nil {
		return err
	}
	if err := p.Ready(); err != nil {
		return err
	}
	return a.run(ctx)
}
