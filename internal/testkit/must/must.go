// Package must ends a test at an error that it does not expect.
package must

import "testing"

// OK fails the test at an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Do panics at an error. It is for code that has no test at hand, or runs on another goroutine.
func Do(err error) {
	if err != nil {
		panic(err)
	}
}

// Value returns a call's result, and panics at its error.
func Value[T any](value T, err error) T {
	Do(err)
	return value
}
