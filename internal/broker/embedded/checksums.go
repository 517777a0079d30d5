package embedded

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"

	"example.com/allot/internal/wholefile"
)

// mendChecksums gives each stream's folder the checksum that its settings have.
//
// The server replaces a stream's settings and then their checksum. Each file is replaced whole,
// but a crash or a full disk can come between the two, and the next server leaves the stream out.
func mendChecksums(checksums map[string]string) error {
	for folder, checksum := range checksums {
		path := filepath.Join(folder, server.JetStreamMetaFile)
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var settings struct{ Name string }
		if json.Unmarshal(text, &settings) != nil || settings.Name != filepath.Base(folder) {
			return fmt.Errorf("the settings of a topic are damaged: restore %s from a backup", path)
		}
		if err := wholefile.Write(filepath.Join(folder, server.JetStreamMetaFileSum), []byte(checksum)); err != nil {
			return err
		}
	}
	return nil
}
