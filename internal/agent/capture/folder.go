// Package capture takes what containers print to the output topic, by way of files on the node.
//
// The supervisor has a Folder, which records each container's pipes as lines that are already the
// topic's records. The agent has a Shipper, which sends those lines. The two share nothing but the files:
//
//	pipes -> Recording -> live/FILE -> Shipper -> the topic, and sent/FILE -> removed
//
// So a container never waits for the broker, and what it prints while no agent runs still arrives.
// A Recording holds a lock on its file for as long as it may add to it. Nothing is synced.
package capture

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"example.com/allot/schemas"
)

const (
	liveFolder = "live"
	sentFolder = "sent"
	fileSuffix = ".jsonl"
)

// limits bounds what is kept. Tests make them small.
type limits struct {
	// A stream may print burstBytes at once, and earns that back at bytesPerSecond.
	// Past that, only its last tailBytes are kept.
	burstBytes, bytesPerSecond, tailBytes int
	// A container goes on to another file after fileBytes.
	fileBytes int64
	// folderBytes and age bound all the files together.
	folderBytes int64
	age         time.Duration
}

func defaultLimits() limits {
	return limits{
		burstBytes: 2 << 20, bytesPerSecond: 16 << 10, tailBytes: schemas.MaxOutputBytes,
		fileBytes: 8 << 20, folderBytes: 512 << 20, age: 24 * time.Hour,
	}
}

// Folder is where a node keeps its containers' output. It is safe for concurrent use.
type Folder struct {
	path   string
	limits limits
	// grown counts the bytes added since the last sweep.
	grown    atomic.Int64
	sweeping atomic.Bool
}

// NewFolder returns the folder at path, which is made when a container first prints.
func NewFolder(path string) *Folder { return &Folder{path: path, limits: defaultLimits()} }

func (f *Folder) live(file fileName) string { return filepath.Join(f.path, liveFolder, file.String()) }
func (f *Folder) sent(file fileName) string { return filepath.Join(f.path, sentFolder, file.String()) }

// fileName names one of a container's files, which count from 0.
type fileName struct {
	stem   string
	number int
}

func (n fileName) String() string { return n.stem + "." + strconv.Itoa(n.number) + fileSuffix }

func parseFileName(text string) (name fileName, valid bool) {
	stem, rest, _ := strings.Cut(text, ".")
	number, err := strconv.Atoi(strings.TrimSuffix(rest, fileSuffix))
	name = fileName{stem, number}
	return name, err == nil && name.String() == text
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// stemOf begins with the container's name for people who look for it. The decision makes it unique.
func stemOf(decision *schemas.Allocate) string {
	const maxBytes = 100
	name := unsafeInName.ReplaceAllString(decision.Container, "_")
	return fmt.Sprintf("%.*s-%d-%d", maxBytes, name, int64(decision.Time), decision.Seq)
}
