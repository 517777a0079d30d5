package broker

// Fitting returns how many of the first records fit in limit, but at least one, and their size.
func Fitting(records []Record, limit int) (count, size int) {
	count, size = 1, records[0].Size()
	for count < len(records) && size+records[count].Size() <= limit {
		size += records[count].Size()
		count++
	}
	return count, size
}
