package terms

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/gate"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/schemas"
)

// parentBytes is about what each parent takes in the graph of dependencies, if no request has its name yet.
const parentBytes = 300

// indexBytes is what a gate takes for each index that is over in another cell.
const indexBytes = 4

// Request is a request event, worked out as far as that needs no state.
type Request struct {
	Terms
	// Key stands for its app and its name. Read takes the app for one of no source.
	Key recent.Key
	// Bytes is what it costs in budgets.request_bytes.
	Bytes int32
	// Stored is the Terms as Code writes them, and Shape is the key of its shape before any rounding.
	Stored, Shape []byte
	// Gate is nil unless something may keep it back. It is stored apart from the terms.
	Gate *gate.Gate
}

// Reader works out requests. What it gives them of bytes is valid until Reset.
type Reader struct {
	content wire.Codec
	kept    wire.Codec
}

// Reset takes back the bytes of all that was read so far.
func (r *Reader) Reset() { r.kept.Data = r.kept.Data[:0] }

// Read works out a request.
func (r *Reader) Read(e *schemas.Request, into *Request) {
	into.Terms = termsOf(e)
	into.Key = recent.KeyOf(e.App, e.ID)

	// Digests are stored, so what goes into one must stay as it is for the fields that exist.
	c := &r.content
	c.Data = c.Data[:0]
	into.codeHead(c)
	digestAt := len(c.Data)
	wire.Int(c, &into.Digest)
	extrasAt := len(c.Data)
	into.codeExtras(c)
	extrasEnd := len(c.Data)
	for _, text := range [...]string{e.App, e.User, strings.TrimPrefix(e.Queue, "root."), e.Partition} {
		wire.String(c, &text)
	}
	needsAt := len(c.Data)
	writeNeeds(c, e.Resources, e.Require)
	needsEnd := len(c.Data)
	if e.RetryDelaySeconds != nil {
		into.setRetryDelay(seconds(*e.RetryDelaySeconds))
	}
	if into.HasRetryDelay() {
		into.CodeRetryDelay(c)
	}
	if e.Within != "" {
		wire.Strings(c, &[]string{"within", e.Within})
	}
	if e.Cells != nil {
		wire.Strings(c, new(append([]string{"cells"}, sortedSet(e.Cells)...)))
	}
	if e.Route != nil {
		// A router must not be told that it has sent a request before, when another did.
		c.Data = append(c.Data, "router"...)
		wire.String(c, &e.Route.Router)
	}
	into.Gate = gate.Of(e)
	if into.Gate != nil {
		// The mark keeps these bytes from passing for those of another optional part.
		c.Data = append(c.Data, "gate"...)
		into.Gate.CodeTerms(c)
	}
	into.Digest = digest(c.Data, into.Extras, extrasAt, extrasEnd)
	into.Bytes = int32(len(c.Data) + schemas.EncodedSize(e.Meta) + parentBytes*len(e.After))
	if e.Route != nil && e.Route.Moved != nil {
		into.Bytes += int32(indexBytes * e.Route.Moved.Over.Len())
	}
	into.SetMeta(e.Meta)

	// The stored terms and the shape's key are made of parts of that content.
	kept := &r.kept
	storedAt := len(kept.Data)
	kept.Data = append(kept.Data, c.Data[:digestAt]...)
	wire.Int(kept, &into.Digest)
	kept.Data = append(kept.Data, c.Data[extrasAt:extrasEnd]...)
	shapeAt := len(kept.Data)
	writeShapeHead(kept, e)
	kept.Data = append(kept.Data, c.Data[needsAt:needsEnd]...)
	writeWithin(kept, e)
	into.Stored, into.Shape = kept.Data[storedAt:shapeAt], kept.Data[shapeAt:]
}

// digest hashes a request's content, without the part of its payload that may differ in a repeat.
func digest(content []byte, extras *Extras, extrasAt, extrasEnd int) uint64 {
	if extras == nil {
		return xxhash.Sum64(content)
	}
	payload := schemas.ComparedPayload(extras.Payload)
	if len(payload) == len(extras.Payload) {
		return xxhash.Sum64(content)
	}
	compared := Terms{Extras: new(*extras)}
	compared.Extras.Payload = payload
	c := wire.Codec{Data: slices.Clone(content[:extrasAt])}
	compared.codeExtras(&c)
	return xxhash.Sum64(append(c.Data, content[extrasEnd:]...))
}

func termsOf(e *schemas.Request) Terms {
	t := Terms{
		Name: e.ID, Kind: cmp.Or(e.Kind, schemas.DefaultKind), Count: int32(max(e.Count, 1)),
		Priority: int32(e.Priority), Retries: int32(e.Retries), MaxLosses: schemas.DefaultMaxLosses,
		Gang: e.Gang, Expected: seconds(cmp.Or(e.ExpectedSeconds, e.MaxRunSeconds)),
	}
	if e.MaxLosses != nil {
		t.MaxLosses = int32(*e.MaxLosses)
	}
	if len(e.Payload)+len(e.Tags)+len(e.Nodes)+len(e.Racks)+len(e.AvoidNodes) > 0 || e.MaxRunSeconds+e.MaxWaitSeconds > 0 {
		t.Extras = &Extras{
			Payload: e.Payload, Tags: e.Tags,
			Nodes: sortedSet(e.Nodes), Racks: sortedSet(e.Racks), AvoidNodes: sortedSet(e.AvoidNodes),
			Strict: e.RelaxLocality != nil && !*e.RelaxLocality,
			MaxRun: seconds(e.MaxRunSeconds), MaxWait: seconds(e.MaxWaitSeconds),
		}
	}
	return t
}

func seconds(count int64) schemas.Duration { return schemas.Duration(count) * schemas.Second }

func sortedSet(names []string) []string {
	if len(names) == 0 {
		return nil
	}
	if len(names) == 1 {
		return names
	}
	sorted := slices.Clone(names)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}
