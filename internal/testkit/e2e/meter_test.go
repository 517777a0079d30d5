//go:build soak && linux

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const mebibyte = 1 << 20

// use is what a process holds at one moment. Memory and disk are in MiB.
type use struct{ memory, descriptors, disk float64 }

// meter samples one process.
type meter struct {
	name string
	pid  int
	// ofChildren measures the process's children in its place.
	ofChildren bool
	// folder is where it keeps its files, if it has any.
	folder  string
	samples []use
}

func (m *meter) String() string {
	last := m.samples[len(m.samples)-1]
	text := fmt.Sprintf("%s %.0f MiB, %.0f fds", m.name, last.memory, last.descriptors)
	if m.folder != "" {
		text += fmt.Sprintf(", disk %.0f MiB", last.disk)
	}
	return text
}

func (m *meter) sample() (err error) {
	pids := []string{strconv.Itoa(m.pid)}
	if m.ofChildren {
		pids, err = children(m.pid)
		if err != nil {
			return err
		}
	}
	var now use
	for _, pid := range pids {
		memory, err := residentBytes(pid)
		if err != nil {
			return err
		}
		descriptors, err := os.ReadDir("/proc/" + pid + "/fd")
		if err != nil {
			return err
		}
		now.memory += float64(memory) / mebibyte
		now.descriptors += float64(len(descriptors))
	}
	if m.folder != "" {
		disk, err := diskBytes(m.folder)
		if err != nil {
			return err
		}
		now.disk = float64(disk) / mebibyte
	}
	m.samples = append(m.samples, now)
	return nil
}

func children(pid int) (pids []string, _ error) {
	lists, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	if err != nil {
		return nil, err
	}
	for _, list := range lists {
		text, _ := os.ReadFile(list) // A thread that has just ended has no children.
		pids = append(pids, strings.Fields(string(text))...)
	}
	return pids, nil
}

func residentBytes(pid string) (int, error) {
	text, err := os.ReadFile("/proc/" + pid + "/statm")
	if err != nil {
		return 0, err
	}
	var size, resident int
	_, err = fmt.Sscan(string(text), &size, &resident)
	return resident * os.Getpagesize(), err
}

// diskBytes counts blocks, as du does, since many small files take more than their lengths.
func diskBytes(folder string) (total int64, _ error) {
	err := filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil {
			total += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return err
	})
	return total, err
}

// measure is one part of a use. It may rise by its slack, and by a twentieth, and still count as level.
type measure struct {
	name string
	of   func(use) float64
	// level sums up the samples of a time.
	level func([]float64) float64
	slack float64
}

// verdict has a measure's level in each third of a run. The first third is for filling up.
type verdict struct {
	process string
	measure measure
	thirds  [3]float64
}

func (v verdict) String() string {
	return fmt.Sprintf("%-20s %-14s by thirds: %7.1f", v.process, v.measure.name, v.thirds)
}

func (v verdict) grows() bool { return v.thirds[2] > v.thirds[1]*1.05+v.measure.slack }

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

func (m *meter) verdicts() (verdicts []verdict) {
	if len(m.samples) < 3 {
		return nil
	}
	measures := []measure{
		{"memory in MiB", func(u use) float64 { return u.memory }, mean, 2},
		// Descriptors come and go with the containers, and a leak raises their floor.
		{"descriptors", func(u use) float64 { return u.descriptors }, slices.Min[[]float64], 6},
	}
	if m.folder != "" {
		// The broker deletes whole files of up to 8 MiB, and a quiet topic takes most of an hour to fill one.
		measures = append(measures, measure{"disk in MiB", func(u use) float64 { return u.disk }, mean, 12})
	}
	for _, measure := range measures {
		v := verdict{process: m.name, measure: measure}
		for i := range v.thirds {
			var third []float64
			for _, u := range m.samples[i*len(m.samples)/3 : (i+1)*len(m.samples)/3] {
				third = append(third, measure.of(u))
			}
			v.thirds[i] = measure.level(third)
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

func TestSoakTellsALeakFromALevel(t *testing.T) {
	for growing, leak := range map[string]use{"": {}, "memory in MiB": {memory: 0.1}, "descriptors": {descriptors: 0.1}, "disk in MiB": {disk: 0.2}} {
		m := meter{folder: "data"}
		for i := range 360 {
			filled, sawtooth, age := float64(min(i, 100)), float64(i%50), float64(i)
			m.samples = append(m.samples, use{filled + leak.memory*age, 20 + leak.descriptors*age, filled + sawtooth/5 + leak.disk*age})
		}
		for _, v := range m.verdicts() {
			if v.grows() != (v.measure.name == growing) {
				t.Errorf("with a leak of %+v: %v", leak, v)
			}
		}
	}
}
