package display

import (
	"fmt"
	"io"

	"example.com/allot/internal/router/api"
)

// Home writes why an app went where it did, or why it waits. ask is the command that asks its cell.
func Home(out io.Writer, h *api.Home, ask string) error {
	var s sheet
	name := h.App
	if h.Source != "" {
		name += " (source " + h.Source + ")"
	}
	open := count(h.OpenRequests, "open request")
	if h.Cell == nil {
		s.linef("%s has waited for a cell since %v, with %s.", name, h.Since, open)
	} else {
		s.linef("%s is in the cell %s since %v, with %s.", name, h.Cell.Name, h.Since, open)
	}
	s.row()
	s.row("  Why", h.Why)
	label := "  Cells"
	if h.Cell != nil {
		label = "  Cells then"
	}
	s.list(label, h.Verdicts)
	if h.Moves > 0 {
		s.row("  Moved", count(h.Moves, "time")+", out of a cell that was evacuated")
	}
	if h.Cell == nil {
		s.row("  Needs", "a cell that could run it, to which it then goes by itself")
		return s.write(out)
	}
	if h.OpenRequests == 0 {
		return s.write(out)
	}
	s.list("  Now", troubles(h.Cell))
	s.row()
	s.linef("Its cell says what runs, and why the rest waits: %s", ask)
	return s.write(out)
}

// troubles lists what may keep a cell from starting an app's containers.
func troubles(cell *api.Cell) (found []string) {
	switch {
	case cell.State == "evacuating":
		found = append(found, cell.Name+" is being evacuated; its apps move once its lease is over")
	case cell.State == "evacuated":
		found = append(found, cell.Name+" is evacuated, but this app could not move: it has work with max_losses 0, or no other cell could run it")
	case cell.Silent:
		found = append(found, fmt.Sprintf("%[1]s is silent, and its apps wait for it. To move them: allot route evacuate %[1]s", cell.Name))
	}
	if cell.Problem != "" {
		found = append(found, "the router cannot reach its topics: "+cell.Problem)
	}
	return found
}
