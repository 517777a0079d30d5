package wholefile

import (
	"fmt"
	"os"
	"path/filepath"
)

// StateHome returns the folder in which this user's programs keep their state.
func StateHome() (string, error) {
	if folder := os.Getenv("XDG_STATE_HOME"); folder != "" {
		return folder, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w, nor is $XDG_STATE_HOME", err)
	}
	return filepath.Join(home, ".local", "state"), nil
}
