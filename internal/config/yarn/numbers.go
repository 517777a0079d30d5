package yarn

import (
	"math"
	"strconv"
	"strings"

	"example.com/allot/schemas"
)

// number reads a decimal as Java does, which allows a closing f or d.
func (r *report) number(s setting) float64 {
	text := s.text()
	if strings.ContainsAny(text[max(len(text)-1, 0):], "fFdD") {
		text = text[:len(text)-1]
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) || strings.Contains(text, "_") {
		r.refuse(s, "%.64q is not a number", s.text())
		return 0
	}
	return n
}

func (r *report) numberOr(s setting, unset float64) float64 {
	if !s.written() {
		return unset
	}
	return r.number(s)
}

func (r *report) whole(s setting) int64 {
	text, base := s.text(), 10
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		text, base = digits, 16
	}
	n, err := strconv.ParseInt(text, base, 64)
	if err != nil {
		r.refuse(s, "%.64q is not a whole number", s.text())
	}
	return n
}

// appLimit reads a limit on running apps. Java's largest int is YARN's way to write none.
func (r *report) appLimit(s setting) *int {
	if !s.written() {
		return nil
	}
	n := r.whole(s)
	if n >= math.MaxInt32 {
		return nil
	}
	return new(int(max(n, 0)))
}

// decimal brings n within allot's range for it, and says so if that changes it.
func (r *report) decimal(s setting, n float64, least, most schemas.Decimal) *schemas.Decimal {
	scaled := math.Round(n * float64(schemas.One))
	if scaled == 0 && n > 0 {
		scaled = 1
	}
	d := schemas.Decimal(min(max(scaled, float64(least)), float64(most)))
	if float64(d) != scaled {
		r.note(s, "%v is out of allot's range, and became %v", n, d)
	}
	return &d
}

// percent rounds a fraction up, so that a third of 3072, rounded down, is still 1024.
func percent(fraction float64) *schemas.Percent {
	const floatError = 1e-6
	return new(schemas.Percent(math.Ceil(min(max(fraction, 0), 1)*float64(schemas.Whole) - floatError)))
}

// resourceName returns allot's name for one of YARN's resources.
func resourceName(name string) string {
	name = strings.TrimSpace(name)
	switch name {
	case "memory", "memory-mb":
		return schemas.MemoryMB
	case "yarn.io/gpu", "yarn.io/fpga":
		return strings.TrimPrefix(name, "yarn.io/")
	}
	return name
}

// pairs splits "a=1, b=2" into settings by allot's resource name.
func (r *report) pairs(s setting, text string) map[string]setting {
	values := map[string]setting{}
	for _, pair := range commaList(text) {
		name, value, found := strings.Cut(pair, "=")
		name = resourceName(name)
		if !found || name == "" {
			r.refuse(s, "%.64q is not of the form name=value", pair)
		} else if len(values) > schemas.MaxResources {
			r.refuse(s, "passes the limit of %d resources", schemas.MaxResources)
		} else {
			values[name] = setting{s.line, s.name, value}
		}
	}
	return values
}

// quantity reads an amount such as 8192 or 8Gi. Memory comes out in MiB.
func (r *report) quantity(resource string, s setting) int64 {
	digits := strings.TrimRight(s.text(), "kKMGTPi")
	unit := s.text()[len(digits):]
	scale, known := map[string]float64{
		"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15,
		"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50,
	}[unit]
	n, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 63)
	if err != nil || !known {
		r.refuse(s, "%.64q is not an amount such as 8192 or 8Gi", s.text())
	}
	if resource == schemas.MemoryMB && unit != "" {
		scale /= 1 << 20
	}
	return int64(min(float64(n)*scale, schemas.MaxAmount))
}

func (r *report) quantities(s setting) schemas.Resources {
	amounts, values := schemas.Resources{}, r.pairs(s, s.text())
	for _, name := range sortedKeys(values) {
		amounts[name] = r.quantity(name, values[name])
	}
	return amounts
}
