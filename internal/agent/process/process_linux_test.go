package process

import (
	"os"
	"os/exec"
	"slices"
	"testing"
)

func TestAKernelWithoutListsOfChildrenFindsTheSame(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sleep", "100")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Wait() }) // It is killed with the test's context.
	want := []int{child.Process.Pid}
	if usual, scanned := Children(os.Getpid()), scannedChildren()(os.Getpid()); !slices.Equal(usual, want) || !slices.Equal(scanned, want) {
		t.Errorf("got %v and %v, want %v", usual, scanned, want)
	}
}
