// Package blackbox is for tests that run a real binary, and see it only from outside.
package blackbox

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// BuildAllot builds allot from this checkout, and returns the binary's path.
func BuildAllot(t testing.TB) (binary string) {
	t.Helper()
	return Build(t, "allot", "example.com/allot/cmd/allot")
}

// Build builds a program into a folder that lasts until the test ends, and returns the binary's path.
func Build(t testing.TB, name, importPath string) (binary string) {
	t.Helper()
	binary = filepath.Join(t.TempDir(), name)
	// Leaving out the debugging tables makes linking quicker.
	out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", binary, importPath).CombinedOutput()
	if err != nil {
		t.Fatalf("building %s: %v\n%s", importPath, err, out)
	}
	return binary
}

// Get returns the body of an answer, which must come within a minute and have the status 200.
func Get(ctx context.Context, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
