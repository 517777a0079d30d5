package retention

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/allot/internal/wholefile"
)

// graceFile, in the data folder, holds the time until which the default limits do not apply.
const graceFile = "keep-all-until"

// keepGraceEnd returns the time in the folder's graceFile, which it writes first if it is missing.
// A folder with topics and no such file is from a version that kept every record for DefaultAge.
func keepGraceEnd(dir string, hasTopics bool) (time.Time, error) {
	path := filepath.Join(dir, graceFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		end := time.Unix(0, 0)
		if hasTopics {
			end = time.Now().Add(DefaultAge)
		}
		return end, wholefile.Write(path, []byte(end.UTC().Format(time.RFC3339)+"\n"))
	}
	if err != nil {
		return time.Time{}, err
	}
	end, err := time.Parse(time.RFC3339, strings.TrimSpace(string(text)))
	if err != nil {
		return time.Time{}, fmt.Errorf("%s: %w", path, err)
	}
	return end, nil
}
