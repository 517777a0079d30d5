package service

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"

	"example.com/allot/internal/config"
	"example.com/allot/internal/engine"
)

// newWatcher follows the configuration file.
func newWatcher(path string, signals <-chan os.Signal, logger *slog.Logger) *config.Watcher[engine.ConfigFile] {
	return config.NewWatcher(path, func(data []byte) (engine.ConfigFile, error) { return parseFile(path, data) }, signals, logger)
}

func parseFile(path string, data []byte) (engine.ConfigFile, error) {
	if len(bytes.Trim(data, " \t\r\n\uFEFF")) == 0 {
		return engine.ConfigFile{}, fmt.Errorf("%s is empty; for the defaults, write `root: {create_queues: true}`", path)
	}
	parsed, err := config.Parse(path, data)
	// The hash is of the bytes. That of the settings could change with a new
	// version of allot, whose first start would then undo a later config event.
	return engine.ConfigFile{Path: path, Hash: fmt.Sprintf("%x", sha256.Sum256(data)), Config: parsed}, err
}
