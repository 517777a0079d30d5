package schemas

import "github.com/go-json-experiment/json"

// DecodeStrictly reads another file of settings by the configuration's rules. An error is a *FieldError.
func DecodeStrictly(data []byte, into any) error {
	if err := json.Unmarshal(data, into, strictly); err != nil {
		return explain(err)
	}
	return nil
}
