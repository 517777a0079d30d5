package schemas

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JSON returns the whole configuration, defaults included. Equal configurations give equal bytes.
func (c *Config) JSON() []byte { return must(json.Marshal(c, surely)) }

// Hash names the configuration: it is the xxhash of JSON, in hexadecimal.
func (c *Config) Hash() string { return fmt.Sprintf("%016x", xxhash.Sum64(c.JSON())) }

// DecodeConfig reads a configuration over the defaults, and validates it.
// The error is always a *FieldError.
func DecodeConfig(data []byte) (*Config, error) {
	config, fault := decodeConfig(data)
	if fault != nil {
		return nil, fault
	}
	return config, nil
}

// ErrLaterVersion says that something stored is unknown to this version, and not that it is damaged.
var ErrLaterVersion = errors.New("a later version of allot may have written it")

// ParseStoredConfig reads back what JSON wrote. It does not validate, so that a
// version with stricter rules still opens an old journal.
func ParseStoredConfig(data []byte) (*Config, error) {
	config, fault := readConfig(data)
	switch {
	case fault == nil:
		return config, nil
	case strings.HasPrefix(fault.Problem, unknownFieldProblem):
		return nil, fmt.Errorf("stored configuration: %w: %w", ErrLaterVersion, fault)
	}
	return nil, fmt.Errorf("stored configuration: %w", fault)
}

func decodeConfig(data []byte) (*Config, *FieldError) {
	config, fault := readConfig(data)
	if fault != nil {
		return nil, fault
	}
	return config, config.check()
}

// configWire reads root apart, since it replaces the default where other keys add to it.
type configWire struct {
	Config
	Root *Queue `json:"root"`
}

func readConfig(data []byte) (*Config, *FieldError) {
	w := configWire{Config: *DefaultConfig()}
	readers := json.JoinUnmarshalers(
		json.UnmarshalFromFunc(keepDefault),
		json.UnmarshalFromFunc(readWord[Policy]),
		json.UnmarshalFromFunc(readWord[QueueState]),
		json.UnmarshalFromFunc(readWord[ShareBetween]),
		json.UnmarshalFromFunc(readWord[Placement]),
		json.UnmarshalFromFunc(readWord[Calculator]),
		json.UnmarshalFromFunc(readWord[NextIf]),
		json.UnmarshalFromFunc(readWord[Creation]),
		json.UnmarshalFromFunc(readWord[UnknownFields]),
		valueReaders(),
	)
	if err := json.Unmarshal(data, &w, strictly, json.WithUnmarshalers(readers)); err != nil {
		return nil, explain(err)
	}
	if w.StartsWithin() == Never {
		w.StartTimeout = nil
	}
	if w.Root != nil {
		fillQueues(w.Root)
		w.Config.Root = *w.Root
	}
	return &w.Config, nil
}

// keepDefault passes over a null, which the library would read as zero.
func keepDefault(dec *jsontext.Decoder, _ any) error {
	if dec.PeekKind() == 'n' {
		return dec.SkipValue()
	}
	return errors.ErrUnsupported
}

// fillQueues makes each queue that is only named a leaf with defaults.
func fillQueues(q *Queue) {
	for name, child := range q.Queues {
		if child == nil {
			q.Queues[name] = new(Queue)
		} else {
			fillQueues(child)
		}
	}
	if q.Template != nil {
		fillQueues(q.Template)
	}
}

// readWord takes a word in any letter case. It refuses an empty one, which would pass for one that is not set.
func readWord[W ~string](dec *jsontext.Decoder, word *W) error {
	if dec.PeekKind() != '"' {
		return errors.ErrUnsupported
	}
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	*word = W(strings.ToLower(token.String()))
	if *word == "" {
		return errors.New("must not be empty")
	}
	return nil
}
