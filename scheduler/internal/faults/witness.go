package faults

// witness tells whether a list of evidence, which loses only its oldest entries, is all one user's.
// The zero witness takes any entries for several users', as are those that were stored without their users.
type witness struct {
	// user gave the newest entries, so many in a row.
	user    string
	entries int
}

// add follows an entry that has made the list so long.
func (w *witness) add(user string, length int) {
	if user != w.user {
		*w = witness{user: user}
	}
	w.entries = min(w.entries+1, length)
}

// corroborated returns the length of the list, or 0 if it is all one user's.
func (w *witness) corroborated(length int) int {
	if length > w.entries {
		return length
	}
	return 0
}
