package journal

import "fmt"

// Copy is what a Reader gave a State, kept to be given to another.
type Copy struct {
	// Snapshot is nil if the rounds begin with the first.
	Snapshot *Snapshot
	Rounds   []Round
}

// Replay gives a State all that was kept.
func (c *Copy) Replay(state State) error {
	if c.Snapshot != nil {
		if err := state.Restore(*c.Snapshot); err != nil {
			return fmt.Errorf("the snapshot of round %d: %w", c.Snapshot.Sum.Number, err)
		}
	}
	for _, round := range c.Rounds {
		if err := state.Apply(round); err != nil {
			return fmt.Errorf("round %d: %w", round.Number, err)
		}
	}
	return nil
}

// Encode gives a round as an entry of the journal has it.
func (r *Round) Encode() []byte { return appendRound(nil, r) }

// DecodeRound undoes Encode. The round's Effects share data.
func DecodeRound(data []byte) (Round, error) {
	rounds, err := decodeRounds(data)
	if err != nil {
		return Round{}, err
	}
	if len(rounds) != 1 {
		return Round{}, fmt.Errorf("%w: %d rounds stand in place of one", ErrCorrupt, len(rounds))
	}
	return rounds[0], nil
}
