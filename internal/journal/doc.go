// Package journal commits rounds to one partition of the broker, and reads them back.
// Snapshots lie among the rounds, so that the journal can be trimmed up to one.
// The journal also decides who may write: an election only suggests a leader.
//
// # Protocol
//
//  1. A process that is elected appends a claim with a new random id, and reads up to it.
//     A claim is valid wherever it lands, and ends the former writer's turn.
//  2. Any other record names the offset at which it should land, and is void anywhere else.
//     A writer has one append in flight.
//  3. After an error the writer sends the same bytes again, so at most one copy is valid.
//  4. If a record lands late, or NATS refuses it for that reason, the writer reads what lies between.
//     Another's claim, or a trimmed gap, means that it is fenced. Otherwise its own copy at the
//     expected offset means committed, and anything else means trying again at the new end.
//     If nothing lies between, the refusal was for a record that has not landed, and step 3 applies.
//  5. The bodies of a run of parts join into an entry, which counts once its last part is valid.
//     Another writer's claim discards an unfinished entry or snapshot.
//  6. A round is committed before it is published. Each round says how far publishing had got,
//     and a new leader publishes again from there.
//  7. The journal is trimmed only below a complete snapshot, whose last piece waits until all
//     earlier output is published. Damage below such a snapshot is logged and passed over.
//  8. All stops if a record lands below its expected offset, the end moves back, or the
//     rounds' numbers skip or repeat.
//
// # Format, version 1
//
// Every later version must read it. A record fits in one append, and its numbers are big-endian:
//
//	bytes  field
//	3      "ALJ"
//	1      the version
//	1      the kind
//	16     the writer's id
//	8      the offset at which the writer expected it to land
//	4, 4   the part's number, from 0, and the number of parts, which may rise from one part to the next
//	any    the body
//	4      CRC-32C of all before it
//
// record.go lists the kinds. An entry of rounds is a list of tagged fields, which round.go lists.
// Their numbers are unsigned varints, and a text is a length and bytes. A reader refuses an
// unknown version, kind or edition, and an unknown tag below 64.
//
// The effects and the snapshots' pieces are opaque here. The scheduler's are in
// scheduler/internal/ledger, and a router's in internal/router/routing. A router's rounds have a
// tag of their own, by which `allot serve` and `allot route` refuse each other's journal.
package journal
