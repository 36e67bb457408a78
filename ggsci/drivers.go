package main

import (
	"trailgate/extract/source"
	"trailgate/extract/sqlite"
	"trailgate/replicat/files"
	"trailgate/replicat/format"
	"trailgate/replicat/format/parquet"
	"trailgate/replicat/store/local"
	"trailgate/replicat/target"
)

// sources is by the scheme of SOURCEDB.
var sources = source.Drivers{
	"sqlite": sqlite.Driver{},
}

// formats is by gg.format.
var formats = format.Drivers{
	"parquet": parquet.Driver{},
}

// targets is by gg.target.
var targets = target.Drivers{
	"local": files.Driver(formats, local.Configure),
}
