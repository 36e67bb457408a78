package mapping

import (
	"strings"

	"trailgate/dirdat/change"
	"trailgate/params"
)

func matches(pattern params.Name, name change.TableName) bool {
	return pattern.Matches(name.Catalog, name.Schema, name.Name)
}

func spelling(name params.Name) change.TableName {
	return change.TableName{Catalog: name.Catalog.Text, Schema: name.Schema.Text, Name: name.Table.Text}
}

func speltAs(pattern params.Name, name change.TableName) bool {
	if pattern.Catalog.Text == "" {
		name.Catalog = ""
	}
	return spelling(pattern) == name
}

// targetName fills the wildcards of target. Each * stands for the whole of the source's part.
func targetName(target params.Name, source change.TableName) change.TableName {
	if target.IsZero() {
		return source
	}
	fill := func(part params.NamePart, with string) string {
		if part.Quoted {
			return part.Text
		}
		return strings.ReplaceAll(part.Text, "*", with)
	}
	return change.TableName{
		Catalog: fill(target.Catalog, source.Catalog),
		Schema:  fill(target.Schema, source.Schema),
		Name:    fill(target.Table, source.Name),
	}
}

func hasQuotes(name params.Name) bool {
	return name.Catalog.Quoted || name.Schema.Quoted || name.Table.Quoted
}
