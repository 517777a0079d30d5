package schemas

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Command is the payload that allot submit writes, and that allot agent runs when it has no handler.
type Command struct {
	// Command is the program and its arguments. No shell reads them.
	Command []string `json:"command"`
	// Env adds to the agent's environment.
	Env map[string]string `json:"env,omitempty"`
	// Chdir is the working directory. A node that lacks it fails the container.
	Chdir string `json:"chdir,omitzero"`
	// SubmitDir is the working directory if there is no Chdir, and the node has it. It is left out of the check for repeats.
	SubmitDir string `json:"submit_dir,omitzero"`
}

// ComparedPayload returns what the check for repeats sees of a payload: all but the submit_dir of an object.
func ComparedPayload(payload []byte) []byte {
	const name = `"submit_dir"`
	if !bytes.Contains(payload, []byte(name)) || payload[0] != '{' {
		return payload
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(payload))
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() == '"' {
		// A member begins with its comma, unless it is the first.
		begins := decoder.InputOffset()
		key, _ := decoder.ReadValue()
		found := string(key) == name
		err = decoder.SkipValue()
		if err == nil && found {
			rest := payload[decoder.InputOffset():]
			if begins == 1 {
				rest = bytes.TrimPrefix(rest, []byte(","))
			}
			return slices.Concat(payload[:begins], rest)
		}
	}
	return payload
}
