// Command count reads names of waiting loads, one to a line. For each it prints how many blocks of statements
// the tenant's rounds run, beside a backlog and beside one ten times as long. Build it with -cover -covermode=atomic.
package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"runtime/coverage"

	"example.com/allot/bench/waiting"
)

// The shorter backlog has more shapes than a partition has bits for.
const backlog, rounds = 100, 20

func main() {
	loads := map[string]waiting.Load{}
	for _, load := range waiting.Loads() {
		loads[load.String()] = load
	}
	for names := bufio.NewScanner(os.Stdin); names.Scan(); {
		load := loads[names.Text()]
		fmt.Println(count(load, backlog), count(load, 10*backlog))
	}
}

func count(load waiting.Load, backlog int) uint64 {
	must := func(err error) {
		if err != nil {
			log.Fatalf("%v, with %d requests: %v", load, backlog, err)
		}
	}
	run, err := load.Start(backlog)
	must(err)
	defer run.Close()
	must(coverage.ClearCounters())
	must(run.Rounds(rounds))
	var counters bytes.Buffer
	must(coverage.WriteCounters(&counters))
	return sum(counters.Bytes())
}

// sum adds up a file of counters. Go's own reader is internal, and running `go tool covdata` for each would take longer than the loads.
func sum(file []byte) (total uint64) {
	var head struct {
		Magic          [4]byte
		Version        uint32
		_              [16]byte
		Flavor         uint8
		_              [7]byte
		Functions      uint64
		Strings, Words uint32
	}
	const varints = 2
	read, err := binary.Decode(file, binary.LittleEndian, &head)
	if err != nil || string(head.Magic[:]) != "\x00cwm" || head.Version != 1 || head.Flavor != varints {
		log.Fatalf("Go writes its counters in a new format: %+v, %v", head, err)
	}
	rest := file[read+int(head.Strings+head.Words):]
	next := func() uint64 {
		number, length := binary.Uvarint(rest)
		rest = rest[length:]
		return number
	}
	for range head.Functions {
		// The numbers of the package and of the function come between the length and the counters.
		blocks, _, _ := next(), next(), next()
		for range blocks {
			total += next()
		}
	}
	return total
}
