// Package version names the product and its release.
package version

// Product and Number appear in the shell's banner and in every log.
const (
	Product = "Trailgate"
	Number  = "0.1.0"
)
