package main

import (
	"regexp"
	"strconv"

	"example.com/allot/schemas"
)

// parseAmount reads one entry of --resource. A part of a GPU, such as 0.5, becomes so many gpu_milli.
func parseAmount(name, text string) (resource string, amount int64, _ error) {
	if name == schemas.GPU {
		if parts := regexp.MustCompile(`^0*\.(\d{1,3})0*$`).FindStringSubmatch(text); parts != nil {
			amount, err := strconv.ParseInt((parts[1] + "00")[:3], 10, 64)
			return schemas.GPUMilli, amount, err
		}
	}
	amount, err := strconv.ParseInt(regexp.MustCompile(`\.0+$`).ReplaceAllString(text, ""), 10, 64)
	switch {
	case err == nil:
		return name, amount, nil
	case name == schemas.GPU:
		return "", 0, usagef("--resource has gpu=%.40q; want a whole number, or a part of one GPU from 0.001 to 0.999", text)
	}
	return "", 0, usagef("--resource has %.40q=%.40q; want a whole number, since only gpu has fractions", name, text)
}
