package params

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// String takes key as text.
func (p *Properties) String(key, fallback string) string {
	return typedProperty(p, key, fallback, "text", func(value string) (string, bool) { return value, true })
}

// Bool takes key as true or false, in any case.
func (p *Properties) Bool(key string, fallback bool) bool {
	return p.Choice(key, strconv.FormatBool(fallback), "true", "false") == "true"
}

// Int takes key as a whole number from least to most.
func (p *Properties) Int(key string, fallback, least, most int) int {
	return typedProperty(p, key, fallback, wholeNumber(least, most), func(value string) (int, bool) {
		n, err := strconv.Atoi(value)
		return n, err == nil && least <= n && n <= most
	})
}

// Choice takes key as one of choices, in any case, and returns it as choices spells it.
func (p *Properties) Choice(key, fallback string, choices ...string) string {
	return typedProperty(p, key, fallback, oneOf(choices), func(value string) (string, bool) {
		for _, choice := range choices {
			if strings.EqualFold(value, choice) {
				return choice, true
			}
		}
		return "", false
	})
}

var (
	sizeUnits = map[string]float64{
		"": 1, "b": 1, "k": 1 << 10, "kb": 1 << 10, "m": 1 << 20, "mb": 1 << 20, "g": 1 << 30, "gb": 1 << 30,
	}
	durationUnits = map[string]float64{
		"": 1e6, "ms": 1e6, "s": float64(time.Second), "m": float64(time.Minute), "h": float64(time.Hour),
	}
)

// Size takes key as a number of bytes above 0: 4096, 64k, 512mb or 1.5g, in powers of 1024.
func (p *Properties) Size(key string, fallback int64) int64 {
	return typedProperty(p, key, fallback, "a size such as 4096, 64kb, 512mb or 1gb", func(value string) (int64, bool) {
		size, ok := parseQuantity(value, sizeUnits)
		return size, ok && size > 0
	})
}

// Duration takes key as a time: 500ms, 10s, 7m or 1.5h. A bare number is milliseconds. Zero or less yields 0.
func (p *Properties) Duration(key string, fallback time.Duration) time.Duration {
	return typedProperty(p, key, fallback, "a time such as 500ms, 10s, 5m or 1h", func(value string) (time.Duration, bool) {
		nanoseconds, ok := parseQuantity(value, durationUnits)
		return time.Duration(max(nanoseconds, 0)), ok
	})
}

func typedProperty[T any](p *Properties, key string, fallback T, want string, parse func(string) (T, bool)) T {
	property, ok := p.Lookup(key)
	if !ok {
		return fallback
	}
	value, ok := parse(property.Value)
	if ok {
		return value
	}
	text := fmt.Sprintf("%s needs %s but found %q", property.Key, want, property.Value)
	if strings.Contains(property.Value, "#") {
		text += "; a comment needs a line of its own"
	}
	p.malformed(property.Place, text)
	return fallback
}

var quantity = regexp.MustCompile(`^(-?\d+(?:\.\d+)?) *([a-z]*)$`)

func parseQuantity(text string, units map[string]float64) (int64, bool) {
	match := quantity.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0, false
	}
	number, err := strconv.ParseFloat(match[1], 64)
	unit, known := units[match[2]]
	if err != nil || !known || math.Abs(number*unit) >= math.MaxInt64 {
		return 0, false
	}
	return int64(math.Round(number * unit)), true
}

func wholeNumber(least, most int) string {
	if most >= math.MaxInt32 {
		return fmt.Sprintf("a whole number of %d or more", least)
	}
	return fmt.Sprintf("a whole number from %d to %d", least, most)
}
