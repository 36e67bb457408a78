package checkprm

import (
	"slices"
	"strings"

	"trailgate/params"
)

// parameterDifferences says where a group with these parameters writes something else than GoldenGate would.
func parameterDifferences(c *params.Checked) []string {
	writesTrail := c.Role == params.ExtractRole || c.Role == params.PumpRole
	return holding([]difference{
		{writesTrail && !c.Fragment, "Trails have Trailgate's own format, which GoldenGate's processes and tools cannot read."},
		{c.Role == params.ReplicatRole && !c.Fragment && !c.Mentions("NOTRIMSPACES"), "The blanks that pad a CHAR value are kept. GoldenGate trims them by default."},
		{c.Mentions("FILTER") || c.Mentions("WHERE"), "A filter that needs a column which the source did not log stops the process. GoldenGate discards the row."},
		{c.Mentions("@RANGE"), "@RANGE has its own hash, so a row may fall into another range than in GoldenGate. Move all the ranges of a table together."},
		{c.Mentions("@STRLEN") || c.Mentions("@STREXT") || c.Mentions("@STRFIND"), "String functions count characters, never bytes."},
		{c.Mentions("@COMPUTE"), "Arithmetic is exact and decimal, so a result may have more digits than GoldenGate gives."},
	})
}

// fileDifferences does the same for the files that properties describe.
func fileDifferences(p *params.Properties) []string {
	keys := p.Keys("gg.")
	sets := func(last string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key[strings.LastIndex(key, ".")+1:], last) })
	}
	return holding([]difference{
		{true, "pos has 20 digits and always rises, but is not a trail's sequence number and RBA. Do not compare it with values that GoldenGate wrote."},
		{!sets("metaColumnsTemplate"), "Rows start with table, op_type, op_ts, current_ts and pos. Recent releases of GoldenGate write none of them unless metaColumnsTemplate is set."},
		{true, "op_ts and current_ts are in UTC, and a timestamp that has no zone is never shifted."},
		{true, "A table whose changes can lack columns gets the column missing_columns, which tells a value that was not logged from NULL."},
		{true, "A value that its column cannot hold exactly, such as a long decimal in a double, stops the replicat. GoldenGate rounds it."},
		{!sets("oracleNumberScale"), "A decimal of no declared size is a string, unless oracleNumberScale is set. GoldenGate makes it a number."},
		{true, "A table that is loaded again starts with a T row, which voids its earlier rows."},
		{!sets("fileNameMappingTemplate"), "The name of a file ends in a unique id."},
		{sets("fileNameMappingTemplate"), "No file is ever replaced: if its name is taken, an id is added to the name."},
	})
}

type difference struct {
	holds bool
	text  string
}

func holding(differences []difference) (texts []string) {
	for _, d := range differences {
		if d.holds {
			texts = append(texts, d.text)
		}
	}
	return texts
}
