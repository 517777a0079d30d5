package schemas_test

import (
	"testing"

	"example.com/allot/schemas"
)

func TestOnlyAnObjectsOwnSubmitDirIsLeftOutOfTheComparison(t *testing.T) {
	for payload, want := range map[string]string{
		`{"command":["ls"],"submit_dir":"/a\"b"}`:       `{"command":["ls"]}`,
		`{"submit_dir":"/a","command":["ls"]}`:          `{"command":["ls"]}`,
		`{"command":["ls"],"submit_dir":"/a","env":{}}`: `{"command":["ls"],"env":{}}`,
		`{"submit_dir":"/a"}`:                           `{}`,
		`{"env":{"submit_dir":"/a"}}`:                   `{"env":{"submit_dir":"/a"}}`,
		`{"command":"submit_dir"}`:                      `{"command":"submit_dir"}`,
		`["submit_dir","/a"]`:                           `["submit_dir","/a"]`,
	} {
		if got := string(schemas.ComparedPayload([]byte(payload))); got != want {
			t.Errorf("%s is compared as %s, want %s", payload, got, want)
		}
	}
}
