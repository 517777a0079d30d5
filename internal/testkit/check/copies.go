package check

import (
	"bytes"
	"encoding/json"
	"hash/maphash"
	"strings"

	"example.com/allot/schemas"
)

// copied is a record that a source's own topic is to have.
type copied struct {
	topic schemas.Topic
	hash  uint64
}

// copyLedger holds the sources' own topics against the shared ones.
type copyLedger struct {
	// due and made have the start of each record: those that a shared topic has for a source, and those that its reader takes.
	due, made map[copied]string
	// seqs has the highest on each of a source's topics.
	seqs map[schemas.Topic]uint64
}

// ownerOf reads a record of a shared topic by other means than the copier does.
func ownerOf(at Place, value []byte) string {
	var record struct{ Source, Container string }
	if !bytes.Contains(value, []byte(`"source"`)) && !bytes.ContainsRune(value, '@') || json.Unmarshal(value, &record) != nil {
		return ""
	}
	if at.Topic == schemas.TopicRejects {
		topic, _, _ := strings.Cut(record.Source, "/")
		source, found := strings.CutPrefix(topic, at.Prefix+".requests.")
		if !found {
			return ""
		}
		return source
	}
	_, source, found := strings.Cut(record.Container[strings.LastIndexByte(record.Container, '/')+1:], "@")
	if !found {
		return record.Source
	}
	return source
}

func (c *Checker) noteCopy(in *map[copied]string, topic schemas.Topic, value []byte) {
	const shown = 120
	if *in == nil {
		*in = map[copied]string{}
	}
	(*in)[copied{topic, maphash.Bytes(c.seed, value)}] = string(value[:min(len(value), shown)])
}

// storedOriginal takes a record of a shared topic that sources have copies of.
func (c *Checker) storedOriginal(at Place, value []byte) {
	source := ownerOf(at, value)
	if source != "" {
		c.noteCopy(&c.sources.due, at.Topic.Of(source), value)
	}
}

// storedCopy takes a record of a source's own topic, unless a consumer would drop it as a repeat.
func (c *Checker) storedCopy(topic schemas.Topic, value []byte) error {
	var head struct{ Seq uint64 }
	err := json.Unmarshal(value, &head)
	if err != nil {
		return err
	}
	if head.Seq > 0 && head.Seq <= c.sources.seqs[topic] {
		return nil
	}
	if c.sources.seqs == nil {
		c.sources.seqs = map[schemas.Topic]uint64{}
	}
	c.sources.seqs[topic] = max(c.sources.seqs[topic], head.Seq)
	c.noteCopy(&c.sources.made, topic, value)
	return nil
}

// lacks spares a router the rollups, since the first come before it has learnt of their source.
func (c *Checker) lacks(record copied) bool {
	shared, _ := record.topic.Split()
	return c.sources.made[record] == "" && (!c.isFront || shared != schemas.TopicMetrics)
}

// Uncopied counts the records that the sources' own topics have yet to get.
func (c *Checker) Uncopied() (count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for record := range c.sources.due {
		if c.lacks(record) {
			count++
		}
	}
	return count
}

func (a *audit) copiesMatch() {
	ledger := &a.seen.sources
	a.report.Copies = len(ledger.made)
	for record, start := range ledger.made {
		if ledger.due[record] == "" {
			a.report.fail(OnlyOwn, "%s has %s", record.topic, start)
		}
	}
	for record, start := range ledger.due {
		if a.options.Copied && a.seen.lacks(record) {
			a.report.fail(AllCopied, "a reader of %s does not get %s", record.topic, start)
		}
	}
}
