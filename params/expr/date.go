package expr

import "strings"

// A DateField is what a run of letters stands for in a format of @DATE.
type DateField uint8

// The fields of a date format.
const (
	Verbatim DateField = iota
	Century
	YearOfCentury
	Year
	Month
	MonthName
	Day
	DayOfYear
	WeekdayFrom0
	WeekdayFrom1
	WeekdayName
	Hour
	Minute
	Second
	Fraction // as many digits as it has letters
	JulianDay
	JulianMicros      // JTS and JTSGMT, which count in UTC
	LocalJulianMicros // JTSLCT, which counts by the wall clock
	UnixSeconds
	ForeignClock // refused
)

// A DatePart is one field of a format, or one byte of the text between fields.
type DatePart struct {
	Field DateField
	Text  string
}

// dateParts has each spelling before those that start it.
var dateParts = []DatePart{
	{UnixSeconds, "CDATE"}, {Century, "CC"}, {Year, "YYYY"}, {YearOfCentury, "YY"}, {MonthName, "MMM"}, {Month, "MM"}, {Minute, "MI"},
	{DayOfYear, "DDD"}, {Day, "DD"}, {WeekdayFrom0, "DOW0"}, {WeekdayFrom1, "DOW1"}, {WeekdayName, "DOWA"}, {Hour, "HH24"}, {Hour, "HH"},
	{Second, "SS"}, {Fraction, "FFFFFFFFF"}, {Fraction, "FFFFFF"}, {Fraction, "FFF"}, {JulianDay, "JUL"},
	{JulianMicros, "JTSGMT"}, {LocalJulianMicros, "JTSLCT"}, {JulianMicros, "JTS"},
	{ForeignClock, "TTS"}, {ForeignClock, "PHAMIS"}, {ForeignClock, "STRATUS"},
}

// SplitDateFormat cuts a format of @DATE into its parts. Its letters may be in any case.
func SplitDateFormat(format string) []DatePart {
	var parts []DatePart
	for format != "" {
		part := DatePart{Verbatim, format[:1]}
		for _, candidate := range dateParts {
			if strings.EqualFold(format[:min(len(format), len(candidate.Text))], candidate.Text) {
				part = candidate
				break
			}
		}
		parts, format = append(parts, part), format[len(part.Text):]
	}
	return parts
}
