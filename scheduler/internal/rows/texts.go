package rows

import "slices"

// TextID stands for a text that many rows share.
type TextID int32

// Texts keeps one copy of each text for as long as some row uses it. The zero Texts is empty.
type Texts struct {
	ids    map[string]TextID
	texts  []string
	users  []int
	unused []TextID
	// last is the id that Use returned last, since a run of rows often has one text.
	last TextID
}

// Use returns the id of a text, and counts one more row that has it.
func (t *Texts) Use(text string) TextID {
	if int(t.last) >= len(t.texts) || t.users[t.last] == 0 || t.texts[t.last] != text {
		t.last = t.find(text)
	}
	t.users[t.last]++
	return t.last
}

func (t *Texts) find(text string) TextID {
	if id, known := t.ids[text]; known {
		return id
	}
	if t.ids == nil {
		t.ids = map[string]TextID{}
	}
	if len(t.unused) == 0 {
		t.unused = append(t.unused, TextID(len(t.texts)))
		t.texts = append(t.texts, "")
		t.users = append(t.users, 0)
	}
	id := t.unused[len(t.unused)-1]
	t.unused = t.unused[:len(t.unused)-1]
	t.ids[text], t.texts[id] = id, text
	return id
}

// Release undoes one Use.
func (t *Texts) Release(id TextID) {
	t.users[id]--
	if t.users[id] == 0 {
		delete(t.ids, t.texts[id])
		t.texts[id] = ""
		t.unused = append(t.unused, id)
	}
}

// Get returns the text of an id that is in use.
func (t *Texts) Get(id TextID) string { return t.texts[id] }

// Copy returns the texts by id, as they are now.
func (t *Texts) Copy() []string { return slices.Clone(t.texts) }
