package journal_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"reflect"
	"slices"
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// stamp builds a record by hand, as the format has it.
func stamp(version, kind, writer byte, expected uint64, part, parts uint32, body []byte) []byte {
	id := journal.WriterID{writer}
	data := append([]byte{'A', 'L', 'J', version, kind}, id[:]...)
	data = binary.BigEndian.AppendUint64(data, expected)
	data = binary.BigEndian.AppendUint32(data, part)
	data = append(binary.BigEndian.AppendUint32(data, parts), body...)
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

// editionField follows the field that opens a round, except in the first release's journals.
const editionField = "070102"

// Released journals hold these bytes, so this test's values must never change.
func TestFormatVersion1(t *testing.T) {
	rounds := []*journal.Round{{
		Number: 1, Time: 300, Seq: 7,
		Inputs:   []broker.Position{{Partition: broker.Partition{Topic: "admin", Index: 2}, Offset: 9}},
		Effects:  []byte("fx"),
		Invalids: []schemas.Invalid{{Source: "s", Error: "e", Raw: "r"}}, ConfigFile: "h", FileAsOf: 1,
		Outputs: []journal.Output{{Topic: "t", Partitions: 4}},
	}, {Number: 2, Time: 301, Seq: 7, Published: 1}}
	const first, second = "010501ac020700", "010502ad020701"
	const fields = "02080561646d696e0209" + "03026678" + "0406017301650172" + "0503016801" + "0603017404"
	entry, _ := hex.DecodeString(first + editionField + fields + second + editionField)
	want := [][]byte{stamp(1, 1, 5, 0, 0, 0, nil), stamp(1, 2, 5, 1, 0, 1, entry)}

	f := newFixture(t, brokertest.DialKafka(t, brokertest.FakeKafka(t)))
	must.OK(f, f.claim(5).Commit(t.Context(), rounds...))
	if got := f.stored(); !reflect.DeepEqual(got, want) {
		t.Fatalf("wrote %x\nwant %x", got, want)
	}
	f.wantRounds(rounds...)

	const optionalField = "\x7f\x01x"
	f.store(stamp(1, 2, 5, 2, 0, 1, []byte("\x01\x04\x03\x00\x00\x00"+optionalField)))
	f.wantRounds(append(rounds, &journal.Round{Number: 3})...)

	released, _ := hex.DecodeString(first + fields + second)
	f = newFixture(t, brokertest.DialKafka(t, brokertest.FakeKafka(t)))
	f.store(want[0])
	f.store(stamp(1, 2, 5, 1, 0, 1, released))
	f.wantRounds(rounds...)
}

func TestFormatOfATopicsIdentity(t *testing.T) {
	round := &journal.Round{Number: 1, Topics: []journal.Topic{{Name: "t", ID: "id"}, {Name: "u", Removed: true}}}
	entry, _ := hex.DecodeString("010401000000" + editionField + "4006017402696400" + "400401750001")
	f := newFixture(t, brokertest.DialKafka(t, brokertest.FakeKafka(t)))
	must.OK(f, f.claim(5).Commit(t.Context(), round))
	if got, want := f.stored()[1], stamp(1, 2, 5, 1, 0, 1, entry); !bytes.Equal(got, want) {
		t.Fatalf("wrote %x\nwant %x", got, want)
	}
	f.wantRounds(round)
}

func TestFormatOfTheEndOfRestoredEvents(t *testing.T) {
	round := &journal.Round{Number: 1, Restored: []broker.Position{{Partition: broker.Partition{Topic: "t"}, Offset: 9}}}
	if got, want := hex.EncodeToString(round.Encode()), "010401000000"+editionField+"420401740009"; got != want {
		t.Errorf("wrote %s, want %s", got, want)
	}
}

func TestADamagedJournalIsNeitherReadNorClaimed(t *testing.T) {
	first := []byte{1, 4, 1, 0, 0, 0}
	good := stamp(1, 2, 5, 1, 0, 1, first)
	log := brokertest.DialKafka(t, brokertest.FakeKafka(t))
	for name, c := range map[string]struct {
		record []byte
		want   error
	}{
		"another program's record": {[]byte(`{"type":"request"}`), journal.ErrCorrupt},
		"a changed byte":           {bytes.Replace(good, first, []byte{1, 4, 1, 0, 0, 1}, 1), journal.ErrCorrupt},
		"cut short":                {good[:20], journal.ErrCorrupt},
		"a skipped round":          {stamp(1, 2, 5, 1, 0, 1, []byte{1, 4, 2, 0, 0, 0}), journal.ErrCorrupt},
		"a repeated round":         {stamp(1, 2, 5, 1, 0, 1, slices.Repeat(first, 2)), journal.ErrCorrupt},
		"a field past the end":     {stamp(1, 2, 5, 1, 0, 1, []byte{1, 9, 1}), journal.ErrCorrupt},
		"a short field":            {stamp(1, 2, 5, 1, 0, 1, []byte{1, 1, 1}), journal.ErrCorrupt},
		"a missing part":           {stamp(1, 2, 5, 1, 1, 2, first), journal.ErrCorrupt},
		"a writer with no claim":   {stamp(1, 2, 6, 1, 0, 1, first), journal.ErrCorrupt},
		"a lost record before it":  {stamp(1, 2, 5, 2, 0, 1, first), journal.ErrMovedBack},
		"a newer format":           {stamp(2, 2, 5, 1, 0, 1, first), journal.ErrNewer},
		"a newer kind":             {stamp(1, 99, 5, 1, 0, 1, first), journal.ErrNewer},
		"a newer edition":          {stamp(1, 2, 5, 1, 0, 1, slices.Concat(first, []byte{7, 1, 3})), journal.ErrNewer},
		"a newer required field":   {stamp(1, 2, 5, 1, 0, 1, slices.Concat(first, []byte{63, 0})), journal.ErrNewer},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, log)
			f.store(stamp(1, 1, 5, 0, 0, 0, nil), c.record)
			_, err := f.reader(new([]*journal.Round)).Claim(t.Context(), journal.WriterID{7})
			f.wantError(err, c.want)
			if stored := len(f.stored()); stored != 2 {
				t.Errorf("the journal grew to %d records", stored)
			}
		})
	}
}
