package schemas

import (
	"cmp"
	"strings"
)

func (c *Config) checkSources() *FieldError {
	if len(c.Sources) > MaxSources {
		return problemf("has %d sources, and may have at most %d", len(c.Sources), MaxSources)
	}
	return eachEntry(c.Sources, checkSourceName, func(s Source) *FieldError {
		return cmp.Or(
			at("queues", cmp.Or(refuseIf(len(s.Queues) == 0, "is required; write [root] for every queue"), eachItem(s.Queues, c.checkSourceQueue))),
			at("users", cmp.Or(refuseIf(len(s.Users) == 0, `is required; write ["*"] for every user`), eachItem(s.Users, checkName))),
			at("unknown_fields", s.UnknownFields.check()),
		)
	})
}

func checkSourceName(name string) *FieldError {
	if !isPlainName(name, MaxSourceBytes) {
		return problemf("a source's name is part of a topic's, so must be 1 to %d letters, digits, - and _", MaxSourceBytes)
	}
	return nil
}

func (c *Config) checkSourceQueue(path string) *FieldError {
	if fault := cmp.Or(checkPresent(path), checkQueuePath(path)); fault != nil || path == "root" {
		return fault
	}
	q := &c.Root
	for name := range strings.SplitSeq(strings.TrimPrefix(path, "root."), ".") {
		switch {
		case q.Queues[name] != nil:
			q = q.Queues[name]
		case q.CreateQueues:
			q = cmp.Or(q.Template, &Queue{})
		default:
			return problemf("%s is neither a queue nor one that could be created", quote(path))
		}
	}
	return nil
}
