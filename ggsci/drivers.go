package main

import (
	"trailgate/extract/postgres"
	"trailgate/extract/source"
	"trailgate/extract/sqlite"
	"trailgate/internal/vfs"
	"trailgate/replicat/files"
	"trailgate/replicat/format"
	"trailgate/replicat/format/parquet"
	"trailgate/replicat/store/local"
	"trailgate/replicat/target"
)

// sources is by the scheme of SOURCEDB.
var sources = source.Drivers{
	"postgres":   postgres.Driver{},
	"postgresql": postgres.Driver{},
	"sqlite":     sqlite.Driver{},
}

// formats is by gg.format.
var formats = format.Drivers{
	"parquet": parquet.Driver{},
}

// targets is by gg.target.
var targets = target.Drivers{
	"local": files.Driver(formats, local.Configure),
}

// unpublished counts the rows that a file target has staged and not yet published.
func unpublished(stageDir string) (int64, error) {
	backlog, err := files.Unpublished(vfs.OS{}, stageDir)
	return backlog.Rows, err
}
