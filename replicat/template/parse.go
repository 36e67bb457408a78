// Package template reads the mapping templates of a properties file, such as state=${columnValue[state]}, and
// makes paths from them.
//
// The template's own text is trusted and kept as it is. All that comes from a source is escaped as Hive does, so
// that no name or value can add a folder or leave one. A Template may be used from any goroutine.
package template

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trailgate/params"
	"trailgate/replicat/timepattern"
)

// A Use is what a template names, which decides the keywords that it may have.
type Use uint8

// The uses of a template.
const (
	Folder Use = 1 << iota
	FileName
	Partition

	anywhere = Folder | FileName | Partition
)

type keyword uint8

const (
	literal keyword = iota
	fullTableName
	catalogName
	schemaName
	tableName
	groupName
	currentTimestamp
	fileID
	position
	columnValue
	opType
	opTimestamp
	lowerCase
	upperCase
	emptyString
)

type syntax struct {
	keyword keyword
	uses    Use
	// least and most bound the number of arguments.
	least, most int
}

var (
	keywords = map[string]syntax{
		"fullyQualifiedTableName": {keyword: fullTableName, uses: anywhere},
		"catalogName":             {keyword: catalogName, uses: anywhere},
		"schemaName":              {keyword: schemaName, uses: anywhere},
		"tableName":               {keyword: tableName, uses: anywhere},
		"groupName":               {keyword: groupName, uses: anywhere},
		"emptyString":             {keyword: emptyString, uses: anywhere},
		"currentTimestamp":        {keyword: currentTimestamp, uses: anywhere, most: 1},
		"toLowerCase":             {keyword: lowerCase, uses: anywhere, least: 1, most: 1},
		"toUpperCase":             {keyword: upperCase, uses: anywhere, least: 1, most: 1},
		"uuid":                    {keyword: fileID, uses: FileName},
		"position":                {keyword: position, uses: FileName},
		"columnValue":             {keyword: columnValue, uses: Partition, least: 1, most: 2},
		"opType":                  {keyword: opType, uses: Partition},
		"opTimestamp":             {keyword: opTimestamp, uses: Partition, least: 1, most: 1},
	}
	unbuilt = strings.Fields(`primaryKeys null custom xid token staticMap substring regex columnDate tableVersion
		operationCount insertCount updateCount deleteCount truncateCount`)
)

const (
	defaultTimePattern = "yyyy-MM-dd_HH-mm-ss.SSS"
	maxNesting         = 8
)

// A Template is a parsed template.
type Template struct {
	parts []part
}

type part struct {
	keyword keyword
	// text is that of a literal, or the name of a column.
	text string
	// fallback stands for a column with no value.
	fallback string
	// column is the index of the column, once the template is bound.
	column  int
	pattern *timepattern.Pattern
	inner   []part
}

// Parse reads a template. Keywords match in any case.
func Parse(text string, use Use) (*Template, error) {
	if text == "" {
		return nil, errors.New("the template is empty")
	}
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("a path cannot hold a NUL character")
	}
	if use != Folder && slices.ContainsFunc(strings.Split(text, "/"), func(name string) bool { return strings.Trim(name, ".") == "" }) {
		return nil, errors.New("it must stay inside its folder: leave out . and .., and start and end it with a name")
	}
	parts, err := parseParts(text, use, 0)
	if err != nil {
		return nil, err
	}
	return &Template{parts: parts}, nil
}

func parseParts(text string, use Use, depth int) ([]part, error) {
	if depth > maxNesting {
		return nil, errors.New("its keywords are nested too deeply")
	}
	var parts []part
	for {
		before, rest, found := strings.Cut(text, "${")
		if before != "" {
			parts = append(parts, part{text: before})
		}
		if !found {
			return parts, nil
		}
		name, arguments, rest, err := cutKeyword(rest)
		if err != nil {
			return nil, err
		}
		p, err := newPart(name, arguments, use, depth)
		if err != nil {
			return nil, err
		}
		parts, text = append(parts, p), rest
	}
}

// cutKeyword reads name[argument]…} from the start of text.
func cutKeyword(text string) (name string, arguments []string, rest string, err error) {
	end := strings.IndexAny(text, "[}")
	if end < 0 {
		return "", nil, "", fmt.Errorf("${%s lacks its }", text)
	}
	name, rest = text[:end], text[end:]
	for strings.HasPrefix(rest, "[") {
		if end = closingBracket(rest); end < 0 {
			return "", nil, "", fmt.Errorf("${%s[ lacks its ]", name)
		}
		arguments, rest = append(arguments, rest[1:end]), rest[end+1:]
	}
	rest, closed := strings.CutPrefix(rest, "}")
	if !closed {
		return "", nil, "", fmt.Errorf("${%s lacks its }", name)
	}
	return name, arguments, rest, nil
}

func closingBracket(text string) int {
	depth := 0
	for i, c := range text {
		switch c {
		case '[':
			depth++
		case ']':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

func newPart(name string, arguments []string, use Use, depth int) (p part, err error) {
	s, err := lookUp(name, use)
	if err != nil {
		return part{}, err
	}
	if len(arguments) < s.least {
		return part{}, fmt.Errorf("${%s} needs an argument in [ ]", name)
	} else if len(arguments) > s.most {
		return part{}, fmt.Errorf("${%s} has too many arguments", name)
	}
	switch p.keyword = s.keyword; p.keyword {
	case currentTimestamp, opTimestamp:
		p.pattern, err = timepattern.Compile(append(arguments, defaultTimePattern)[0])
	case lowerCase, upperCase:
		p.inner, err = parseParts(arguments[0], use, depth+1)
	case columnValue:
		p.text, p.fallback = arguments[0], append(arguments, "")[1]
		switch {
		case p.text == "":
			err = fmt.Errorf("${%s[]} needs the name of a column", name)
		case strings.Contains(p.text+p.fallback, "${"):
			err = fmt.Errorf("a keyword inside ${%s} %s", name, params.NotBuilt)
		}
	}
	return p, err
}

func lookUp(name string, use Use) (syntax, error) {
	known := slices.Sorted(maps.Keys(keywords))
	isName := func(other string) bool { return strings.EqualFold(other, name) }
	i := slices.IndexFunc(known, isName)
	switch {
	case slices.ContainsFunc(unbuilt, isName):
		return syntax{}, fmt.Errorf("${%s} %s", name, params.NotBuilt)
	case i < 0:
		return syntax{}, fmt.Errorf("unknown keyword ${%s}%s", name, params.Suggest(name, known))
	}
	switch s := keywords[known[i]]; {
	case s.uses&use != 0:
		return s, nil
	case s.uses == Partition:
		return syntax{}, fmt.Errorf("${%s} differs from row to row; use it in a partitioner", name)
	default:
		return syntax{}, fmt.Errorf("${%s} differs from file to file; use it in fileNameMappingTemplate", name)
	}
}

// NamesTable reports whether the template has a keyword for the table's name.
func (t *Template) NamesTable() bool { return namesTable(t.parts) }

func namesTable(parts []part) bool {
	return slices.ContainsFunc(parts, func(p part) bool {
		return p.keyword == fullTableName || p.keyword == tableName || namesTable(p.inner)
	})
}
