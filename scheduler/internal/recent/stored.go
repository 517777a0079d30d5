package recent

import "example.com/allot/internal/wire"

// Writers returns functions that each store one block of what is remembered now, whatever changes before they are called.
func (m *Memory[V]) Writers(withOwner bool, writeValue func(*wire.Codec, *V)) (writers []func(*wire.Codec)) {
	for _, block := range m.Blocks() {
		writers = append(writers, func(c *wire.Codec) { block.code(c, withOwner, writeValue) })
	}
	return writers
}

// Read adds the entries of one stored block.
func (m *Memory[V]) Read(c *wire.Codec, withOwner bool, readValue func(*wire.Codec, *V)) {
	var block Block[V]
	block.code(c, withOwner, readValue)
	for _, e := range block.Entries {
		m.Add(block.Owner, e)
	}
}

func (b *Block[V]) code(c *wire.Codec, withOwner bool, codeValue func(*wire.Codec, *V)) {
	if withOwner {
		wire.String(c, &b.Owner)
	}
	wire.Slice(c, &b.Entries, func(c *wire.Codec, e *Entry[V]) {
		wire.Int(c, &e.Key[0])
		wire.Int(c, &e.Key[1])
		wire.Int(c, &e.At)
		codeValue(c, &e.Value)
	})
}
