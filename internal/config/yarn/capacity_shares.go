package yarn

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// sumTolerance is how far the fractions of siblings may be from adding up to 1.
const sumTolerance = 0.0005 + 1e-9

// labelShare is a queue's capacity in one partition.
type labelShare struct {
	written  setting
	capacity amounts
	// min and max are what allot will work out: amounts, or fractions of the partition.
	min, max amounts
}

func (s *labelShare) unit() unit { return s.capacity.of(schemas.MemoryMB).unit }

func (s *labelShare) size() float64 { return s.capacity.of(schemas.MemoryMB).size }

// isWeightOrAmount goes by what is written, since root's capacity is everything whatever the file says.
func (s *labelShare) isWeightOrAmount() bool { return strings.ContainsAny(s.written.value, "w[") }

func (q *capacityQueue) hasMin() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(q.shares)), func(s *labelShare) bool { return s.min.hasAny() })
}

// largestPart returns the most of any partition that q is guaranteed, if the file tells.
func (q *capacityQueue) largestPart() (part float64, known bool) {
	for _, s := range q.shares {
		memory := s.min.of(schemas.MemoryMB)
		if memory.unit == absolute {
			return 0, false
		}
		part = max(part, memory.size)
	}
	return part, true
}

// readAmounts reads 40, 2w or [memory=8Gi,vcores=50%].
func (f *capacityFile) readAmounts(s setting, isMax bool) amounts {
	if !s.written() {
		return amounts{}
	}
	list, isList := strings.CutPrefix(s.text(), "[")
	if !isList {
		return amounts{others: f.readRelative(s, isMax)}
	}
	list, closed := strings.CutSuffix(list, "]")
	if !closed {
		f.refuse(s, "%.64q has no closing ]", s.text())
	}
	result, values := amounts{}, f.pairs(s, list)
	for _, name := range sortedKeys(values) {
		if value := values[name]; strings.HasSuffix(value.text(), "%") || strings.HasSuffix(value.text(), "w") {
			result[name] = f.readRelative(value, isMax)
		} else if n := f.quantity(name, value); n > 0 || !isMax {
			result[name] = amount{float64(n), absolute}
		}
	}
	return result
}

func (f *capacityFile) readRelative(s setting, isMax bool) amount {
	number, isWeight := strings.CutSuffix(s.text(), "w")
	n := f.number(setting{s.line, s.name, strings.TrimSuffix(number, "%")})
	switch {
	case isMax && (isWeight || n == -1):
		return amount{size: 1}
	case isWeight && n == -1:
		return amount{}
	case isWeight && (n < 0 || n > 10_000):
		f.refuse(s, "a weight must be from 0 to 10000, not %v", n)
	case isWeight:
		return amount{n, weight}
	case isMax && n > 100:
		f.note(s, "is above 100, and became 100")
		return amount{size: 1}
	case n < 0 || n > 100:
		f.refuse(s, "must be from 0 to 100, not %v", n)
	}
	return amount{size: n / 100}
}

// divide gives the children of parent, and its template, their access, min, max and weight.
func (f *capacityFile) divide(parent *capacityQueue, children []*capacityQueue, template *capacityQueue) {
	all := children
	if template != nil {
		all = append(slices.Clip(children), template)
	}
	if !f.afford(parent.setting(), len(all)*len(parent.shares)) {
		return
	}
	for _, q := range all {
		f.readLabels(q, parent)
	}
	// YARN adds up a label's capacities only among queues that give percentages throughout.
	inPercent := !slices.ContainsFunc(append(slices.Clip(children), parent), func(q *capacityQueue) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(q.shares)), (*labelShare).isWeightOrAmount)
	})
	for _, label := range sortedKeys(parent.shares) {
		var siblings []*labelShare
		for _, q := range children {
			if s := q.shares[label]; s != nil {
				siblings = append(siblings, s)
			}
		}
		if f.legacy && len(children) > 0 && (label == "" || inPercent && parent.shares[label].written.written()) {
			f.checkSiblings(parent, children, label)
		}
		totals := sumByUnit(siblings)
		for _, q := range all {
			if s := q.shares[label]; s != nil {
				f.setBounds(q, label, f.guarantee(q, s, totals, parent.shares[label].min), parent.shares[label])
			}
		}
	}
	setWeights(all)
	for _, q := range all {
		f.trimPartitions(q, parent)
	}
}

// checkSiblings applies YARN's rules for the legacy queue mode.
func (f *capacityFile) checkSiblings(parent *capacityQueue, children []*capacityQueue, label string) {
	own, blame := parent.shares[label], f.of(parent, "queues")
	sums := map[unit]float64{}
	for _, q := range children {
		// YARN counts a queue's capacity for a label even if the queue has no access to it.
		s := f.readShare(q, label)
		if f.isRefused(s.written) || f.isRefused(own.written) {
			return // The sum would be of what stands in for the mistake.
		}
		if s.size() > 0 || s.unit() == weight {
			sums[s.unit()] += s.size()
		}
		if s.size() > 0 && s.unit() == absolute {
			delete(sums, fraction) // YARN overlooks a percentage that comes before an amount.
		}
	}
	_, weighted := sums[weight]
	where := ""
	if label != "" {
		where = " for the label " + label
	}
	switch sum, isRoot := sums[fraction], parent.level == 0; {
	case len(sums) > 1:
		f.refusePart(blame, "these queues mix percentages, weights or amounts%s, which needs legacy-queue-mode.enabled=false", where)
	case !isRoot && len(sums) > 0 && own.size() > 0 && (own.unit() == absolute) != (sums[absolute] > 0):
		f.refusePart(blame, "a queue and its children must both give amounts as their capacity%s, or neither", where)
	case own.unit() == absolute && own.size() > 0 && sums[absolute] > own.size():
		f.refusePart(blame, "the capacities of these queues add up to %.0f MB%s, and their parent has %.0f", sums[absolute], where, own.size())
	case weighted, sums[absolute] > 0:
	case sum > sumTolerance && math.Abs(sum-1) > sumTolerance,
		sum <= sumTolerance && own.unit() == fraction && own.size() > sumTolerance && !f.of(parent, "allow-zero-capacity-sum").isTrue():
		f.refusePart(blame, "the capacities of these queues add up to %.6g%s, not 100", sum*100, where)
	case sum > sumTolerance && own.unit() == fraction && own.size() == 0 && !f.of(parent, "allow-zero-capacity-sum").isTrue():
		f.refusePart(blame, "these queues have capacity%s, and their parent has none", where)
	}
}

// sumByUnit adds up the capacities of siblings, by resource and unit.
func sumByUnit(siblings []*labelShare) map[string][3]float64 {
	totals := map[string][3]float64{others: {}}
	for _, s := range siblings {
		for name := range s.capacity {
			if len(totals) <= schemas.MaxResources { // A file with more is refused later.
				totals[name] = [3]float64{}
			}
		}
	}
	for name, total := range totals {
		for _, s := range siblings {
			total[s.capacity.of(name).unit] += s.capacity.of(name).size
		}
		totals[name] = total
	}
	return totals
}

// guarantee turns a capacity into a min. YARN serves amounts first, then percentages
// of what is left, and shares the rest by weight.
func (f *capacityFile) guarantee(q *capacityQueue, s *labelShare, totals map[string][3]float64, parentMin amounts) amounts {
	least := amounts{}
	for _, name := range slices.Concat(sortedKeys(totals), sortedKeys(s.capacity)) {
		own, total, base := s.capacity.of(name), totals[name], parentMin.of(name)
		if own.unit == weight {
			if q.isTemplate() || own.size == 0 {
				continue
			}
			own = amount{size: max(1-total[fraction], 0) * own.size / total[weight]}
		}
		if own.unit == fraction && own.size > 0 && total[absolute] > 0 {
			if base.unit == absolute && base.size > 0 {
				own.size *= max(1-total[absolute]/base.size, 0)
			} else {
				f.note(s.written, "became a part of all of the parent's min; in YARN it is of what siblings with amounts leave")
			}
		}
		least[name] = own
	}
	return least
}

func (f *capacityFile) setBounds(q *capacityQueue, label string, least amounts, parent *labelShare) {
	s, written := q.shares[label], f.of(q, labelKey(label, "maximum-capacity"))
	most := f.readAmounts(written, true)
	if f.calculator == schemas.CalculatorMemory {
		if slices.ContainsFunc(sortedKeys(most), func(name string) bool { return name != others && name != schemas.MemoryMB }) {
			f.note(written, "only memory is bounded, as under YARN's default resource calculator")
		}
		most = amounts{schemas.MemoryMB: overlay(everything(), most).of(schemas.MemoryMB)}
	}
	s.max = most.within(parent.max, 1)
	for name, wanted := range least.within(parent.min, 0) {
		if wanted.size == 0 && least.of(name).unit == fraction {
			least[name] = amount{} // allot refuses a percentage of nothing.
		}
	}
	f.lowerToMax(cmp.Or(written, s.written), least, parent.min, s.max)
	s.min = least.within(parent.min, 0)
	bounds := schemas.QueuePartition{Min: least.asMin(), Max: most.asMax()}
	if label == "" {
		q.Min, q.Max = bounds.Min, bounds.Max
		return
	}
	if q.Partitions == nil {
		q.Partitions = map[string]schemas.QueuePartition{}
	}
	q.Partitions[label] = bounds
}

// lowerToMax lowers each part of least that would come to more than most.
func (f *capacityFile) lowerToMax(blame setting, least, parentMin, most amounts) {
	wanted, before := least.within(parentMin, 0), maps.Clone(least)
	for name := range overlay(wanted, most) {
		own, over, limit := before.of(name), wanted.of(name), most.of(name)
		if over.unit != limit.unit || over.size <= limit.size*(1+1e-14) {
			continue
		}
		if over.size > limit.size*1.00001 {
			f.note(blame, "the queue's capacity is above its maximum, so its min was lowered to that")
		}
		if own.unit == absolute {
			own.size = math.Floor(limit.size)
		} else {
			own.size = math.Floor(float64(*percent(own.size))*limit.size/over.size) / float64(schemas.Whole)
		}
		least[name] = own
	}
}

// setWeights shares what is beyond the mins in proportion to capacity, as YARN's order does.
func setWeights(siblings []*capacityQueue) {
	sizes, units := make([]float64, len(siblings)), map[unit]bool{}
	for i, q := range siblings {
		s := q.shares[""]
		if sizes[i] = s.size() * []float64{fraction: 100, absolute: 1.0 / 1024, weight: 1}[s.unit()]; sizes[i] > 0 {
			units[s.unit()] = true
		}
	}
	if len(units) > 1 && !slices.ContainsFunc(siblings, (*capacityQueue).isTemplate) {
		sizes = mixedWeights(siblings, sizes)
	}
	if slices.Min(sizes) == slices.Max(sizes) {
		return
	}
	scale := min(float64(schemas.One), float64(schemas.MaxWeight)/slices.Max(sizes))
	for i, q := range siblings {
		q.Weight = new(schemas.Decimal(math.Round(sizes[i] * scale)))
	}
}

// mixedWeights puts siblings with different units on one scale: that of their mins.
func mixedWeights(siblings []*capacityQueue, sizes []float64) []float64 {
	for i, q := range siblings {
		if memory := q.shares[""].min.of(schemas.MemoryMB); memory.unit == absolute {
			sizes[i] = memory.size / 1024
		} else {
			sizes[i] = memory.size * 100
		}
	}
	return sizes
}
