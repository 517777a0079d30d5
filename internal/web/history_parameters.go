package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/allot/internal/archive/store"
	"example.com/allot/internal/site"
	"example.com/allot/internal/when"
	"example.com/allot/schemas"
)

const maxParameterBytes = 4096

// parameters reads a query to history, and keeps the first mistake. An empty parameter is the same as none.
type parameters struct {
	values  url.Values
	now     time.Time
	failure *site.Problem
}

func (p *parameters) require(holds bool, format string, args ...any) {
	if !holds && p.failure == nil {
		p.failure = site.Problemf(http.StatusBadRequest, format, args...)
	}
}

func (p *parameters) text(name string) string {
	text := p.values.Get(name)
	p.require(len(p.values[name]) <= 1, "%s is given twice", name)
	p.require(len(text) <= maxParameterBytes, "%s is longer than %d bytes", name, maxParameterBytes)
	p.require(utf8.ValidString(text) && !strings.ContainsRune(text, 0), "%s must be UTF-8 text", name)
	return text
}

func (p *parameters) list(name string) []string {
	return strings.FieldsFunc(p.text(name), func(r rune) bool { return r == ',' })
}

func (p *parameters) number(name string, most int64) int64 {
	text := p.text(name)
	if text == "" {
		return 0
	}
	number, err := strconv.ParseInt(text, 10, 64)
	p.require(err == nil && number >= 1 && number <= most, "%s must be a whole number from 1 to %d", name, most)
	return number
}

func (p *parameters) id(name string) int64 { return p.number(name, 1<<53) }

func (p *parameters) paging() store.Paging {
	sort, order := p.text("sort"), p.text("order")
	p.require(order == "" || order == "asc" || order == "desc", "order must be asc or desc")
	return store.Paging{
		Sort: sort, Descending: order == "desc" || order == "" && sort == "",
		Limit: int(cmp.Or(p.number("limit", maxPageSize), defaultPageSize)), After: p.text("after"),
	}
}

func (p *parameters) states() (states []schemas.JobState) {
	for _, state := range p.list("state") {
		states = append(states, schemas.JobState(state))
	}
	return states
}

func (p *parameters) status() schemas.Status {
	known := []schemas.Status{
		schemas.StatusRunning, schemas.StatusSucceeded, schemas.StatusFailed, schemas.StatusKilled, schemas.StatusTimeout,
		schemas.StatusConnectionError, schemas.StatusLost, schemas.StatusUnknown,
		schemas.StopCancelled, schemas.StopPreempted, schemas.StopGang, schemas.StopOverran, schemas.StopDeadline, schemas.StopDrained,
	}
	status := schemas.Status(p.text("status"))
	p.require(status == "" || slices.Contains(known, status), "status must be one of %q", known)
	return status
}

func (p *parameters) step() schemas.Duration {
	text := p.text("step")
	if text == "" {
		return 0
	}
	step, ok := when.ParseLength(text)
	p.require(ok && step >= schemas.Second, "step must be 1s or more, such as 5m, 1h or 1d")
	return step
}

// time never returns 0 for a time that was given, since that stands for none.
func (p *parameters) time(name string) schemas.Time {
	text := p.text(name)
	if text == "" {
		return 0
	}
	at, ok := when.ParseTime(text, p.now)
	p.require(ok, "%s must be %s", name, when.Forms)
	return max(1, at)
}
