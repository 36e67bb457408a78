package flat

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"trailgate/params"
	"trailgate/replicat/format"
	"trailgate/replicat/target"
	"trailgate/replicat/timepattern"
)

// Settings holds the properties that decide the fields and their types.
type Settings struct {
	setup      format.Setup
	meta       *format.Meta
	keyUpdates format.KeyUpdates

	allStrings bool
	overrides  []override

	decimals       bool
	largeAsStrings bool
	maxPrecision   int
	// unboundedScale is the scale of a number that declares none, or unset.
	unboundedScale int

	timestamps bool
	// timestampScale is the places of a second that the user has asked to cut to, or unset.
	timestampScale int
	// timestampPattern is nil unless timestamps are strings in a pattern of the user's.
	timestampPattern *timepattern.Pattern
}

// An override is one columnType property.
type override struct {
	// column is the end of the key: the table, a dot and the column.
	column string
	Type
}

const (
	unset = -1

	columnTypeKey         = "columnType."
	decimalsKey           = "enableDecimalLogicalType"
	timestampPrecisionKey = "timestampPrecision"
	timestampPatternKey   = "gg.format.timestamp"
)

// Configure takes the properties. Faults are left in setup.Properties.
func Configure(setup format.Setup) *Settings {
	p := setup.Properties
	s := &Settings{
		setup:      setup,
		meta:       format.ConfigureMeta(setup),
		keyUpdates: format.ConfigureKeyUpdates(setup),
		allStrings: p.Bool(setup.Key("treatAllColumnsAsStrings"), false),
	}
	if slices.ContainsFunc(s.meta.Columns, func(c format.MetaColumn) bool { return strings.EqualFold(c.Name, missingColumns) }) {
		p.Refuse(setup.Key("metaColumnsTemplate"), "the name "+missingColumns+" is taken; choose another")
	}
	s.configureNumbers()
	s.configureTimestamps()
	s.configureOverrides()
	for _, name := range []string{"includePrimaryKeys", "includeIsMissingFields", "wrapMessageInGenericAvroMessage", "versionSchemas"} {
		if p.Bool(setup.Key(name), false) {
			p.Refuse(setup.Key(name), "true "+params.NotBuilt)
		}
	}
	for _, name := range []string{"iso8601Format", "schemaDirectory", "genericWrapperUseFingerprint"} {
		p.NotBuilt(setup.Key(name))
	}
	p.Choice(setup.Key("encoding"), "UTF-8", "UTF-8")
	return s
}

// typeKey finds a type setting, which may be written with or without "format.".
func (s *Settings) typeKey(name string) string {
	return format.Spelling(s.setup.Properties, s.setup.Key(name), s.setup.Handler+name)
}

func (s *Settings) configureNumbers() {
	p := s.setup.Properties
	s.decimals = p.Bool(s.typeKey(decimalsKey), false)
	s.largeAsStrings = p.Bool(s.typeKey("mapLargeNumbersAsStrings"), false)
	precisionKey := s.typeKey("maxPrecision")
	s.maxPrecision = p.Int(precisionKey, MaxPrecision, 1, MaxPrecision)
	s.unboundedScale = p.Int(s.typeKey("oracleNumberScale"), unset, 0, s.maxPrecision)
	if !s.decimals && s.unboundedScale == unset {
		p.NoEffect(precisionKey, "no column is a decimal without "+decimalsKey+" or oracleNumberScale")
	}
	p.NotBuilt(s.typeKey("mapOracleNumbersAsStrings"))
}

func (s *Settings) configureTimestamps() {
	p := s.setup.Properties
	s.timestamps = p.Bool(s.typeKey("enableTimestampLogicalType"), false)
	units := []string{"millis", "micros", "nanos"}
	s.timestampScale = unset
	if i := slices.Index(units, p.Choice(s.setup.Key(timestampPrecisionKey), "", units...)); i >= 0 {
		s.timestampScale = 3 * (i + 1)
	}
	if s.timestamps && !s.allStrings {
		p.NoEffect(timestampPatternKey, "timestamps are written with their logical type, not as text")
		return
	}
	property, ok := p.Lookup(timestampPatternKey)
	if !ok {
		return
	}
	var err error
	if s.timestampPattern, err = timepattern.Compile(property.Value); err != nil {
		p.Refuse(timestampPatternKey, err.Error())
	} else if !s.timestampPattern.ShowsEverySecond() {
		p.Refuse(timestampPatternKey, "it would drop part of each timestamp; show the date and the time in full, as yyyy-MM-dd HH:mm:ss.SSSSSS does")
	}
}

var decimalType = regexp.MustCompile(`^decimal\( *(\d{1,2}) *, *(\d{1,2}) *\)$`)

func (s *Settings) configureOverrides() {
	p := s.setup.Properties
	prefix := s.setup.Key(columnTypeKey)
	for _, property := range p.WithPrefix(prefix) {
		column := property.Key[len(prefix):]
		chosen, ok := parseType(property.Value)
		switch {
		case !ok:
			p.Refuse(property.Key, fmt.Sprintf("%q is not string, bytes or decimal(p,s) with s <= p <= %d", property.Value, MaxPrecision))
		case strings.Count(column, ".") < 2:
			p.Refuse(property.Key, "end the key with schema.table.column")
		case !s.mayMapColumn(column):
			p.Warn(property.Key, "no MAP statement has this table")
		}
		s.overrides = append(s.overrides, override{column: column, Type: chosen})
	}
}

// mayMapColumn tries each dot as the end of the table, since names may hold dots themselves.
func (s *Settings) mayMapColumn(column string) bool {
	for i, c := range column {
		if c == '.' && target.MayMap(s.setup.Tables, column[:i]) {
			return true
		}
	}
	return false
}

func parseType(text string) (Type, bool) {
	text = strings.ToLower(text)
	if kind := Kind(text); kind == String || kind == Bytes {
		return Type{Kind: kind}, true
	}
	match := decimalType.FindStringSubmatch(text)
	if match == nil {
		return Type{}, false
	}
	precision, _ := strconv.Atoi(match[1])
	scale, _ := strconv.Atoi(match[2])
	return Type{Kind: Decimal, Precision: precision, Scale: scale}, precision >= 1 && precision <= MaxPrecision && scale <= precision
}
