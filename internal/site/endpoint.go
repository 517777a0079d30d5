package site

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/allot/schemas"
)

// Problem is an error with its HTTP status.
type Problem struct {
	status  int
	Message string `json:"error"`
}

// Problemf makes one.
func Problemf(status int, format string, args ...any) *Problem {
	return &Problem{status, fmt.Sprintf(format, args...)}
}

// NotReady is the answer of a process that cannot read its state now.
func NotReady(cause error) *Problem {
	return Problemf(http.StatusServiceUnavailable, "not ready: %v", cause)
}

// Endpoint answers with what is to be sent as JSON.
type Endpoint func(*http.Request) (any, *Problem)

func (e Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, failure := e(r)
	w.Header().Set("Content-Type", "application/json")
	if failure != nil {
		w.WriteHeader(failure.status)
		body = failure
	}
	_ = json.MarshalWrite(w, body, json.Deterministic(true)) // The client has gone: there is nobody to tell.
}

// Taking refuses any parameter but those that are known.
func Taking(answer Endpoint, known ...string) Endpoint {
	return func(r *http.Request) (any, *Problem) {
		for name := range r.URL.Query() {
			if !slices.Contains(known, name) {
				return nil, Problemf(http.StatusBadRequest, "unknown parameter %q; this path takes %q", name, known)
			}
		}
		return answer(r)
	}
}

// AppNamed returns the app that a request names, in its path or its parameters.
func AppNamed(r *http.Request) schemas.AppName {
	query := r.URL.Query()
	return schemas.AppName{Source: query.Get("source"), Name: cmp.Or(r.PathValue("name"), query.Get("name"))}
}

// FullPath returns the path of a queue that may be named without "root.".
func FullPath(queue string) string {
	if queue == "" || queue == "root" || strings.HasPrefix(queue, "root.") {
		return queue
	}
	return "root." + queue
}
