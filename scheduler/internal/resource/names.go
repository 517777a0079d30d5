package resource

import (
	"errors"
	"fmt"
	"slices"

	"example.com/allot/schemas"
)

// Names lists a cluster's resources. A name keeps its position for good.
type Names []string

// NewNames returns the names that every cluster starts with.
func NewNames() Names { return Names{Memory: schemas.MemoryMB, VCores: schemas.VCores} }

// Unknown returns, sorted, the names with an amount above 0 that n lacks.
func (n Names) Unknown(amounts schemas.Resources) (unknown []string) {
	for name, amount := range amounts {
		if amount > 0 && !slices.Contains(n, name) {
			unknown = append(unknown, name)
		}
	}
	slices.Sort(unknown)
	return unknown
}

// Vector returns amounts by position, without those of unknown names.
func (n Names) Vector(amounts schemas.Resources) (v Vector) {
	for i, name := range n {
		v.Set(i, n.Amount(i, amounts[name]))
	}
	return v
}

// Resources returns v by name, without the amounts that are 0. A part of a GPU is gpu_milli.
func (n Names) Resources(v Vector) schemas.Resources {
	amounts := schemas.Resources{}
	for i, name := range n {
		if whole := v.At(i) / n.Unit(i); whole != 0 {
			amounts[name] = whole
		}
		if rest := v.At(i) % n.Unit(i); rest != 0 {
			amounts[schemas.GPUMilli] = rest
		}
	}
	return amounts
}

// UnknownIn returns the names in a configuration that n lacks.
func (n Names) UnknownIn(config *schemas.Config) []string {
	return slices.DeleteFunc(config.ResourceNames(), func(name string) bool { return slices.Contains(n, name) })
}

// CheckNew is CheckRoom for the names of an event, which also may not be the one that fractions have.
func (n Names) CheckNew(further []string) error {
	if slices.Contains(further, schemas.GPUMilli) {
		return errors.New("gpu_milli is only for requests, and counts as a part of gpu")
	}
	return n.CheckRoom(further)
}

// CheckRoom returns an error if n cannot take some further names.
func (n Names) CheckRoom(further []string) error {
	if len(n)+len(further) > schemas.MaxResources {
		return fmt.Errorf("a cluster may have at most %d resources, and %q would add to %q", schemas.MaxResources, further, n)
	}
	return nil
}
