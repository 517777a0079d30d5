package choice

import (
	"cmp"
	"strings"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// need is a request, with what every cell's verdict on it has to work out first.
type need struct {
	*schemas.Request
	source string
	// queue is the path that it names, without "root.".
	queue string
	size  amounts
	// count is how many containers could run at once, and together how many have to.
	count, together int64
	// strict is set if only the nodes and racks that it names will do.
	strict bool
	// key is the same for requests that the same nodes could run.
	key []byte
}

func (n *need) set(source string, r *schemas.Request) {
	n.Request, n.source = r, source
	n.queue = shortPath(cmp.Or(r.Queue, "default"))
	n.size.set(r.Resources)
	n.count, n.together = int64(max(r.Count, 1)), 1
	if r.Gang {
		n.together = n.count
	} else if r.MaxRunning > 0 {
		n.count = min(n.count, int64(r.MaxRunning))
	}
	n.strict = r.RelaxLocality != nil && !*r.RelaxLocality

	w := wire.Codec{Data: n.key[:0]}
	mayBorrow := n.mayBorrow()
	wire.String(&w, &r.Partition)
	wire.Bool(&w, &mayBorrow)
	wire.Int(&w, &n.together)
	wire.String(&w, &r.Within)
	wire.Length(&w, len(n.size))
	for i := range n.size {
		wire.String(&w, &n.size[i].name)
		wire.Int(&w, &n.size[i].value)
	}
	n.key = w.Data
	if n.isChoosy() {
		n.key = appendPlaces(n.key, r, n.strict)
	}
}

// appendPlaces is apart from set, so that a plain request's key takes no memory.
func appendPlaces(key []byte, r *schemas.Request, strict bool) []byte {
	w := &wire.Codec{Data: key}
	wire.Map(w, &r.Require, wire.Strings)
	wire.Strings(w, &r.AvoidNodes)
	if strict {
		wire.Strings(w, &r.Nodes)
		wire.Strings(w, &r.Racks)
	}
	return w.Data
}

// isChoosy reports whether it rules out some nodes by their labels or names.
func (n *need) isChoosy() bool { return n.strict || len(n.Require)+len(n.AvoidNodes) > 0 }

// mayBorrow reports whether it may run on the nodes of a partition that lends.
func (n *need) mayBorrow() bool { return n.Partition == "" && n.Kind != schemas.KindMaster }

func shortPath(path string) string { return strings.TrimPrefix(path, "root.") }
