package dirprm

import _ "embed" // for the directive below

// Properties is the sample of a replicat's properties file.
//
//go:embed replicat.properties
var Properties string
