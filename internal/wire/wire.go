// Package wire is the compact encoding of what the scheduler and the router store. One Codec both
// writes and reads, so a type lists its fields once and the two cannot drift apart.
package wire

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"
)

// Codec appends values to Data or, if Reading, takes them from its front.
// After an error it reads only zeros.
type Codec struct {
	Data    []byte
	Reading bool
	Err     error
}

// Fail records the first error, and drops what is left to read.
func (c *Codec) Fail(err error) {
	if c.Err == nil {
		c.Err = err
	}
	c.Data = nil
}

// Integer is any of the whole numbers that are stored.
type Integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint64
}

// Int codes a whole number as a zigzag varint.
func Int[T Integer](c *Codec, value *T) {
	if !c.Reading {
		c.write(int64(*value))
		return
	}
	if len(c.Data) > 0 && c.Data[0]&0x81 == 0 { // Most are from 0 to 63.
		*value, c.Data = T(c.Data[0]>>1), c.Data[1:]
		return
	}
	number, size := binary.Varint(c.Data)
	if size <= 0 {
		c.Fail(errors.New("a number is cut short"))
		*value = 0
		return
	}
	*value, c.Data = T(number), c.Data[size:]
}

func (c *Codec) write(number int64) {
	if uint64(number) < 64 { // Most are.
		c.Data = append(c.Data, byte(number<<1))
	} else {
		c.Data = binary.AppendVarint(c.Data, number)
	}
}

// Ints codes several whole numbers of one type.
func Ints[T Integer](c *Codec, values ...*T) {
	for _, value := range values {
		Int(c, value)
	}
}

// Float codes a float by its bits.
func Float(c *Codec, value *float64) {
	bits := math.Float64bits(*value)
	Int(c, &bits)
	if c.Reading {
		*value = math.Float64frombits(bits)
	}
}

// Bool codes a flag as 0 or 1.
func Bool(c *Codec, value *bool) {
	switch {
	case c.Reading:
		var number int
		Int(c, &number)
		*value = number != 0
	case *value:
		c.write(1)
	default:
		c.write(0)
	}
}

// Length codes the number of things that follow, each of at least one byte.
func Length(c *Codec, length int) int {
	Int(c, &length)
	if c.Reading && (length < 0 || length > len(c.Data)) {
		c.Fail(errors.New("a length runs past the end"))
		return 0
	}
	return length
}

// String codes text, with its length first.
func String[T ~string](c *Codec, value *T) {
	if c.Reading {
		length := Length(c, 0)
		*value, c.Data = T(c.Data[:length]), c.Data[length:]
	} else {
		c.write(int64(len(*value)))
		c.Data = append(c.Data, *value...)
	}
}

// Bytes codes bytes, with their length first. None are read as nil.
func Bytes[T ~[]byte](c *Codec, value *T) {
	length := Length(c, len(*value))
	if c.Reading {
		*value, c.Data = append(T(nil), c.Data[:length]...), c.Data[length:]
	} else {
		c.Data = append(c.Data, *value...)
	}
}

// View is Bytes for a value that is of no use after Data is. It reads without a copy.
func View(c *Codec, value *[]byte) {
	length := Length(c, len(*value))
	if c.Reading {
		*value, c.Data = c.Data[:length], c.Data[length:]
	} else {
		c.Data = append(c.Data, *value...)
	}
}

// Slice codes a list. An empty one is read as nil.
func Slice[T any](c *Codec, list *[]T, item func(*Codec, *T)) {
	length := Length(c, len(*list))
	if c.Reading {
		*list = append([]T(nil), make([]T, length)...)
	}
	for i := 0; i < len(*list) && c.Err == nil; i++ {
		item(c, &(*list)[i])
	}
}

// Strings codes a list of texts.
func Strings(c *Codec, list *[]string) { Slice(c, list, String) }

// Map codes a map in the order of its keys. An empty one is read as nil.
func Map[M ~map[string]V, V any](c *Codec, m *M, item func(*Codec, *V)) {
	length := Length(c, len(*m))
	if length == 0 {
		return
	}
	if !c.Reading {
		// Most maps are small, and their keys then need no allocation.
		keys := slices.AppendSeq(make([]string, 0, 8), maps.Keys(*m))
		slices.Sort(keys)
		var value V
		for _, key := range keys {
			value = (*m)[key]
			String(c, &key)
			item(c, &value)
		}
		return
	}
	*m = make(M, length)
	for range length {
		var key string
		var value V
		String(c, &key)
		item(c, &value)
		(*m)[key] = value
	}
}

// Grow codes how long a list is, and returns that. When reading, it gives an empty list so many zero items.
func Grow[T any](c *Codec, list *[]T) int {
	length := Length(c, len(*list))
	if c.Reading {
		*list = append(*list, make([]T, length)...)
	}
	return length
}
