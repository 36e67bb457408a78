package replicat

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"trailgate/internal/group"
	"trailgate/params"
	"trailgate/replicat/target"
)

// Setup returns the group.Setup of a replicat that can write to any of targets.
func Setup(targets target.Drivers) group.Setup {
	return func(p *group.Process) (group.Worker, error) {
		settings, err := params.LoadReplicat(p.Home.Dir, p.ParamFile(), p.Name)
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
