// Command bench measures allot, and prints the tables of docs/performance.md. Run it from the
// repository's root, on Linux, on a machine that does nothing else. Every measurement is a process of its own.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"

	"example.com/allot/internal/heap"
)

// session is one run of the benchmark.
type session struct {
	ctx     context.Context
	scratch string
	parts   []string
	// runs is 0 if each part is to have its usual number. shrink divides the number of nodes.
	runs, shrink int
	// present is the working tree. earlier is nil unless a commit is measured beside it.
	present, earlier *version
	// recording is nil until a part has needed it.
	recording *recording
}

const (
	goalParts  = "mixed,contended,replay,yunikorn,shards,growth,memory,recovery,waiting"
	otherParts = "peers,kafka,nats,sources-kafka,sources-embedded,cells,commands"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 && os.Args[1] == childFlag {
		heap.Pace()
		must(runChild(os.Args[2], []byte(os.Args[3])))
		return
	}
	s := &session{}
	against := flag.String("against", "", "build this `commit` too, and measure it in turns with the working tree")
	only := flag.String("only", goalParts, "the `parts` to run; there are also "+otherParts)
	flag.IntVar(&s.runs, "runs", 0, "runs of each measurement, if not its usual number")
	flag.IntVar(&s.shrink, "shrink", 1, "divide the nodes of the goals' loads by this, to try the benchmark out")
	flag.Parse()
	if s.runs < 0 || s.shrink < 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	s.parts = strings.Split(*only, ",")
	for _, part := range s.parts {
		if !slices.Contains(strings.Split(goalParts+","+otherParts, ","), part) {
			log.Fatalf("there is no part %q, only %s,%s", part, goalParts, otherParts)
		}
	}
	if *against != "" {
		commit, err := resolve(*against)
		if err != nil {
			log.Fatal(err)
		}
		*against = commit
	}
	s.run(*against)
}

func (s *session) run(against string) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	s.ctx, s.scratch = ctx, value(os.MkdirTemp("", "allot-bench"))
	defer os.RemoveAll(s.scratch)
	s.present = &version{name: "now", tree: "."}
	if against != "" {
		s.earlier = s.checkOut(against)
	}
	s.goals()
	if s.wants("waiting") {
		s.waiting()
	}
	if s.wants("peers") {
		s.peers()
	}
	if s.wants("kafka") {
		s.kafka()
	}
	if s.wants("nats") {
		s.nats()
	}
	if s.wants("sources-kafka") {
		s.sourcesOnKafka()
	}
	if s.wants("sources-embedded") {
		s.sourcesOnEmbedded()
	}
	if s.wants("cells") {
		s.cells()
	}
	if s.wants("commands") {
		s.commands()
	}
}

// wants reports whether any of the parts is to run.
func (s *session) wants(parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(s.parts, part) })
}

// must panics, so that deferred calls end the processes that were started.
func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func value[T any](v T, err error) T {
	must(err)
	return v
}

func table(heads ...string) {
	fmt.Printf("\n| %s |\n%s|\n", strings.Join(heads, " | "), strings.Repeat("|---", len(heads)))
}

func row(format string, args ...any) { fmt.Printf("| "+format+" |\n", args...) }
