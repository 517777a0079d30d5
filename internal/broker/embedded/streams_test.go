package embedded

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats"
	"example.com/allot/internal/testkit/must"
)

// stored is a server with one topic, which has had three records.
type stored struct {
	*testing.T
	options Options
	server  *Server
	log     *nats.Log
	p       broker.Partition
}

func store(t *testing.T) *stored {
	s := &stored{T: t, p: broker.Partition{Topic: "events"}}
	s.options = Options{Dir: t.TempDir(), Listen: "127.0.0.1:0", Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
	s.start()
	t.Cleanup(s.stop)
	must.OK(t, s.log.EnsureTopics(t.Context(), broker.Topic{Name: s.p.Topic, Partitions: 1}))
	_, err := s.log.Append(t.Context(), s.p, []broker.Record{{Value: []byte("a")}, {Value: []byte("b")}, {Value: []byte("c")}})
	must.OK(t, err)
	return s
}

func (s *stored) start() {
	var err error
	s.server, err = Start(s.options)
	must.OK(s.T, err)
	s.log, err = nats.Dial(s.Context(), nats.Options{URL: s.server.URL()})
	must.OK(s.T, err)
}

func (s *stored) stop() {
	if s.server != nil {
		s.log.Close()
		must.OK(s.T, s.server.Close())
		s.server = nil
	}
}

func (s *stored) file(name string) string {
	return filepath.Join(s.options.Dir, "jetstream", "$G", "streams", s.p.Topic, name)
}

func (s *stored) id() string {
	s.Helper()
	info, err := s.log.Describe(s.Context(), s.p.Topic)
	must.OK(s.T, err)
	return info.ID
}

// wantSame checks that the topic was not made anew, and has its records from start on.
func (s *stored) wantSame(id string, start int64) {
	s.Helper()
	if got := s.id(); got != id {
		s.Errorf("the topic was %s, and is now %s", id, got)
	}
	held, err := s.log.Offsets(s.Context(), s.p.Topic)
	must.OK(s.T, err)
	if held[0].Start != start || held[0].End != 3 {
		s.Errorf("the topic holds %+v, want %d to 3", held[0], start)
	}
}

func TestATopicOutlastsAChangeThatWasHalfWritten(t *testing.T) {
	t.Parallel()
	for _, blocked := range []string{"meta.inf.tmp", "meta.sum.tmp"} {
		t.Run(blocked, func(t *testing.T) {
			s := store(t)
			id := s.id()
			// A folder in the place of the server's draft fails that one write.
			must.OK(t, os.Mkdir(s.file(blocked), 0o700))
			if s.log.EnsureTopics(t.Context(), broker.Topic{Name: s.p.Topic, Partitions: 1, Retention: &broker.Retention{}}) == nil {
				t.Fatal("the change did not fail")
			}
			must.OK(t, os.Remove(s.file(blocked)))
			s.stop()
			s.start()
			s.wantSame(id, 0)
		})
	}
}

func TestATopicOutlastsACrashBetweenWrites(t *testing.T) {
	t.Parallel()
	cutIndex := func(s *stored) error { return os.Truncate(s.file("msgs/index.db"), 10) }
	for name, c := range map[string]struct {
		start int64
		crash func(*stored) error
	}{
		"no checksum":                {0, func(s *stored) error { return os.Remove(s.file("meta.sum")) }},
		"half a draft":               {0, func(s *stored) error { return os.WriteFile(s.file("meta.inf.tmp"), []byte("{"), 0o600) }},
		"half an index":              {1, cutIndex},
		"half an index, all trimmed": {3, cutIndex},
		"half of another topic":      {0, func(s *stored) error { return os.MkdirAll(s.file("../other/msgs"), 0o700) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := store(t)
			id := s.id()
			must.OK(t, s.log.Trim(t.Context(), broker.Position{Partition: s.p, Offset: c.start}))
			s.stop()
			must.OK(t, c.crash(s))
			s.start()
			s.wantSame(id, c.start)
			must.OK(t, s.log.EnsureTopics(t.Context(), broker.Topic{Name: "other", Partitions: 1}))
		})
	}
}

func TestDamagedSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	s := store(t)
	id := s.id()
	s.stop()
	path := s.file("meta.inf")
	whole, err := os.ReadFile(path)
	must.OK(t, err)
	for _, damaged := range [][]byte{nil, whole[:len(whole)/2], []byte("{}")} {
		must.OK(t, os.WriteFile(path, damaged, 0o600))
		wantRefused(t, s.options, path)
	}
	must.OK(t, os.Remove(path))
	must.OK(t, os.Mkdir(path, 0o700))
	wantRefused(t, s.options, path)
	must.OK(t, os.Remove(path))
	must.OK(t, os.WriteFile(path, whole, 0o600))
	s.start()
	s.wantSame(id, 0)
}
