package schemas

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MarshalJSONTo writes a percentage, or an object of amounts.
func (s Share) MarshalJSONTo(enc *jsontext.Encoder) error {
	if s.Percent != nil {
		return json.MarshalEncode(enc, s.Percent)
	}
	return json.MarshalEncode(enc, s.ByResource)
}

// UnmarshalJSONFrom reads a percentage, or an object of amounts.
func (s *Share) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*s = Share{}
	if dec.PeekKind() == '{' {
		return readMap(dec, &s.ByResource)
	}
	value, err := dec.ReadValue()
	if err != nil || isNull(value) {
		return err
	}
	if value.Kind() != '"' {
		return mustBe("a percentage such as 60%, or amounts by resource such as {vcores: 8}", value)
	}
	s.Percent = new(Percent)
	return s.Percent.UnmarshalJSON(value)
}

// MarshalJSONTo writes a percentage or a number.
func (a Amount) MarshalJSONTo(enc *jsontext.Encoder) error {
	if a.Percent != nil {
		return json.MarshalEncode(enc, a.Percent)
	}
	return enc.WriteToken(jsontext.Int(a.Value))
}

// UnmarshalJSON reads a percentage or a whole number.
func (a *Amount) UnmarshalJSON(data []byte) (err error) {
	*a = Amount{}
	switch text := textOf(data); {
	case jsontext.Value(data).Kind() == '0':
		a.Value, err = parseWhole(data)
		return err
	case text != "" && text[len(text)-1] == '%':
		a.Percent = new(Percent)
		return a.Percent.UnmarshalJSON(data)
	}
	return mustBe("a whole number with no unit, or a percentage", data)
}
