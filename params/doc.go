// Package params reads what users write: parameter files, properties files and shell commands.
//
// A parameter file becomes typed, validated settings (Extract, Pump, Replicat, Manager, Globals). No word is skipped:
// each is honoured, reported in File.Notices as having no effect, or refused. A file with any fault yields no
// settings, only a Faults error that lists all of them, each with its file, line and column.
//
// Reading has three steps, which files and commands share. The scanner cuts text into statements and tokens, the
// grammar makes a tree of each statement, and the statement's row in a table reads that tree through Args. The table
// of parameters starts in catalog.go; the table of commands belongs to the shell. In a parameter file the scanner also
// expands macros, includes and variables, one statement at a time, so that each sees the SETENV above it.
//
// Paths in settings are as the user wrote them: the caller resolves them against the home. Settings are plain values
// that any number of goroutines may read. Args and Properties serve one goroutine at a time.
package params
