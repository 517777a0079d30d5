package history

import "example.com/allot/schemas"

const bucketCount = 14

func bucketEndsMS() [bucketCount]int64 {
	return [...]int64{0, 10, 100, 500, 1000, 5000, 10_000, 30_000, 60_000, 300_000, 900_000, 3_600_000, 21_600_000, 86_400_000}
}

// Histogram counts every wait by its length. The zero Histogram is empty.
type Histogram struct {
	buckets      [bucketCount]int64
	count, sumMS int64
}

// Add counts one wait.
func (h *Histogram) Add(waitMS int64) {
	h.count++
	h.sumMS += waitMS
	for i, end := range bucketEndsMS() {
		if waitMS <= end {
			h.buckets[i]++
			return
		}
	}
}

// Cumulative returns the counts with each bucket including those before it.
func (h *Histogram) Cumulative() schemas.WaitHistogram {
	buckets := make([]schemas.WaitBucket, bucketCount)
	var sum int64
	for i, end := range bucketEndsMS() {
		sum += h.buckets[i]
		buckets[i] = schemas.WaitBucket{AtMostMS: end, Count: sum}
	}
	return schemas.WaitHistogram{Count: h.count, SumMS: h.sumMS, Buckets: buckets}
}
