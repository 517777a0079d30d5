package schemas

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// strictly is how input is read. The library already refuses repeated keys and
// invalid UTF-8; this adds that 2048.0 is whole, and that a null in a map is absent.
//
//nolint:gochecknoglobals // Constant, and it caches what it learns of each type.
var strictly = json.JoinOptions(json.RejectUnknownMembers(true), json.WithUnmarshalers(valueReaders()))

// DecodeStrictly reads another file of settings by the configuration's rules. An error is a *FieldError.
func DecodeStrictly(data []byte, into any) error {
	if err := json.Unmarshal(data, into, strictly); err != nil {
		return explain(err)
	}
	return nil
}

// unmarshalEvent reads an event strictly, except that a field that is null is absent even if it is unknown.
// A configuration has no such exception, since there a null is a queue's name that is indented wrongly.
func unmarshalEvent(data []byte, w wire) error {
	err := json.Unmarshal(data, w, strictly)
	if !errors.Is(err, json.ErrUnknownName) {
		return err
	}
	present, err := without(data, func(_, value jsontext.Value) bool { return isNull(value) })
	if err != nil {
		return err
	}
	return json.Unmarshal(present, w, strictly)
}

// without copies an object, leaving out some of its own members. The others keep their bytes.
func without(object []byte, leftOut func(name, value jsontext.Value) bool) ([]byte, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(object))
	if _, err := dec.ReadToken(); err != nil {
		return nil, err
	}
	var members [][]byte
	for dec.PeekKind() == '"' {
		name, err := dec.ReadValue()
		if err != nil {
			return nil, err
		}
		name = name.Clone()
		value, err := dec.ReadValue()
		if err != nil {
			return nil, err
		}
		if !leftOut(name, value) {
			members = append(members, slices.Concat(name, []byte(":"), value))
		}
	}
	if _, err := dec.ReadToken(); err != nil {
		return nil, err
	}
	// What follows the object is kept, so that it is still refused.
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"), object[dec.InputOffset():]), nil
}

func valueReaders() *json.Unmarshalers {
	return json.JoinUnmarshalers(
		json.UnmarshalFromFunc(readWhole[int]),
		json.UnmarshalFromFunc(readWhole[int64]),
		json.UnmarshalFromFunc(readMap[Resources]),
		json.UnmarshalFromFunc(readMap[map[string]string]),
		json.UnmarshalFromFunc(readMap[map[string][]string]),
		json.UnmarshalFromFunc(readMap[map[string]Decimal]),
	)
}

func readWhole[N int | int64](dec *jsontext.Decoder, into *N) error {
	value, err := dec.ReadValue()
	if err != nil || isNull(value) {
		return err
	}
	n, err := parseWhole(value)
	*into = N(n)
	if int64(*into) != n {
		return errTooLarge
	}
	return err
}

// readMap reads an object, leaving out the members that are null.
func readMap[M ~map[string]V, V any](dec *jsontext.Decoder, into *M) error {
	if dec.PeekKind() != '{' {
		return errors.ErrUnsupported // The library takes it from here.
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	*into = M{}
	var value, zero V
	for dec.PeekKind() != '}' {
		token, err := dec.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		if dec.PeekKind() == 'n' {
			err = dec.SkipValue()
		} else {
			value = zero
			err = json.UnmarshalDecode(dec, &value)
			(*into)[name] = value
		}
		if err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}
