package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestYARNsFileIsSentToTheImport(t *testing.T) {
	_, err := Parse("f.xml", []byte("<?xml version=\"1.0\"?>\n<allocations/>\n"))
	if !strings.Contains(fmt.Sprint(err), "allot config import") {
		t.Errorf("got %v", err)
	}
}
