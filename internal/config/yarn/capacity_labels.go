package yarn

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/allot/schemas"
)

func labelKey(label, key string) string {
	if label == "" {
		return key
	}
	return labelsKey + "." + label + "." + key
}

// findLabels finds the labels that have a capacity, by the prefix of a queue's keys.
func (f *capacityFile) findLabels() {
	f.labelsByKey = f.namesBetween("."+labelsKey+".", ".capacity")
	for key, labels := range f.namesBetween("."+labelsKey+".", ".maximum-capacity") {
		f.labelsByKey[key] = append(f.labelsByKey[key], labels...)
	}
}

// readRootShares gives root all of every partition that the file names.
func (f *capacityFile) readRootShares(root *capacityQueue) {
	const maxLabels = 256
	labels := []string{""}
	for _, named := range f.labelsByKey {
		labels = append(labels, named...)
	}
	for _, key := range sortedKeys(f.byName) {
		if strings.HasPrefix(key, capacityPrefix) && strings.HasSuffix(key, "."+labelsKey) {
			labels = append(labels, commaList(f.expand(f.byName[key].setting))...)
		}
	}
	slices.Sort(labels)
	labels = slices.DeleteFunc(slices.Compact(labels), func(label string) bool { return label == "*" })
	if len(labels) > maxLabels+1 {
		f.stop(root.setting(), "passes the limit of %d node labels", maxLabels)
		labels = labels[:1]
	}
	if len(labels) > 1 {
		f.assume("partitions", "every node label is taken as exclusive; for one that is not, set exclusive: false under partitions")
	}
	if s := f.of(root, labelsKey); s.written() && !slices.Contains(commaList(s.value), "*") {
		f.note(s, "root may use every label, in YARN too")
	}
	root.shares = map[string]*labelShare{}
	for _, label := range labels {
		root.shares[label] = &labelShare{written: f.of(root, labelKey(label, "capacity")), capacity: everything(), min: everything(), max: everything()}
		for _, key := range []string{"capacity", "maximum-capacity"} {
			// YARN does not read these, so no value is a mistake.
			s := f.of(root, labelKey(label, key))
			percent, _ := strconv.ParseFloat(s.text(), 64)
			if s.written() && percent != 100 && percent != -1 {
				f.note(s, "root is the whole cluster")
			}
		}
	}
}

func (f *capacityFile) readLabels(q, parent *capacityQueue) {
	q.labels = parent.labels
	if s := f.of(q, labelsKey); s.written() {
		q.labels = append([]string{}, commaList(s.value)...)
		for _, label := range q.labels {
			if parent.labels != nil && !slices.Contains(parent.labels, label) {
				f.refusePart(s, "the parent queue has no access to the label %.64q", label)
			}
		}
		if slices.Contains(q.labels, "*") {
			q.labels = nil
		}
	}
	q.shares = map[string]*labelShare{}
	for _, label := range sortedKeys(parent.shares) {
		if label == "" || q.labels == nil || slices.Contains(q.labels, label) {
			q.shares[label] = f.readShare(q, label)
		} else if s := f.of(q, labelKey(label, "capacity")); s.written() {
			f.note(s, "gives the queue nothing, in YARN too, since its accessible-node-labels lack this label")
		}
	}
	if own := q.shares[""]; q.flexible && !own.written.written() {
		own.capacity = amounts{others: {1, weight}}
	}
}

func (f *capacityFile) readShare(q *capacityQueue, label string) *labelShare {
	s := f.of(q, labelKey(label, "capacity"))
	return &labelShare{written: s, capacity: f.readAmounts(s, false)}
}

// trimPartitions keeps a queue's list of partitions only if it bounds or restricts something.
func (f *capacityFile) trimPartitions(q, parent *capacityQueue) {
	bounded := slices.ContainsFunc(slices.Collect(maps.Values(q.Partitions)), func(p schemas.QueuePartition) bool { return p != schemas.QueuePartition{} })
	switch {
	case !bounded && (q.labels == nil || parent.labels != nil && len(q.labels) == len(parent.labels)):
		q.Partitions = nil
	case q.Partitions == nil:
		q.Partitions = map[string]schemas.QueuePartition{}
	case q.labels == nil:
		f.assume(labelsKey, "a queue with * and a capacity for some label may use only the labels that this file names")
	}
}
