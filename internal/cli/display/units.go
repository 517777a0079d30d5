package display

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/allot/schemas"
)

// Span writes milliseconds in at most two units.
func Span(ms int64) string {
	length := schemas.Duration(max(ms, 0))
	for _, step := range []struct{ from, unit schemas.Duration }{
		{schemas.Day, schemas.Hour}, {schemas.Hour, schemas.Minute}, {schemas.Second, schemas.Second},
	} {
		if length >= step.from {
			return (length - length%step.unit).String()
		}
	}
	return length.String()
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func percent(part float64) string { return fmt.Sprintf("%.0f%%", 100*part) }

func amount(resource string, n float64) string {
	if resource != schemas.MemoryMB || n == 0 {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	size, units := n, []string{"Mi", "Gi", "Ti", "Pi"}
	for ; size >= 1024 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + units[0]
}

func resourceName(resource string) string {
	if resource == schemas.MemoryMB {
		return "memory"
	}
	return resource
}

func size(resources schemas.Resources) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(resources.Decimals())) {
		parts = append(parts, resourceName(name)+" "+amount(name, resources.Decimal(name)))
	}
	return strings.Join(parts, ", ")
}
