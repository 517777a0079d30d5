package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"example.com/allot/schemas"
)

const (
	apiTimeout  = 10 * time.Second
	maxAPIBytes = 64 << 20
)

var errNotInAPI = errors.New("not found")

// apiFlag is where a command finds the HTTP API of a running allot.
type apiFlag struct {
	address string
	// source is that of the app which a name means.
	source string
}

func addAPIFlag(cmd *cobra.Command) *apiFlag {
	a := &apiFlag{}
	cmd.Flags().StringVar(&a.address, "http", defaultHTTP, "`ADDRESS` or URL at which allot serves HTTP")
	return a
}

func (a *apiFlag) addSource(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.source, "source", "", "look for the app in the source `NAME`")
}

// nameQuery names an app in a query.
func nameQuery(app schemas.AppName) url.Values {
	query := url.Values{"name": {app.Name}}
	if app.Source != "" {
		query.Set("source", app.Source)
	}
	return query
}

// get decodes the answer to a path below /api/v1.
func (a *apiFlag) get(ctx context.Context, path string, into any) error {
	if a.address == "" {
		return usagef("--http is empty")
	}
	base := strings.TrimSuffix(a.address, "/")
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/api/v1/"+path, nil)
	if err != nil {
		return usagef("--http: %w", errors.Unwrap(err))
	}
	host := request.URL.Host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach allot's HTTP at %s: %w\nStart `allot serve`, or give its address with --http", host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	body := io.LimitReader(response.Body, maxAPIBytes)
	var problem struct {
		Message string `json:"error"`
	}
	succeeded := response.StatusCode == http.StatusOK
	if !succeeded {
		into = &problem
	}
	err = json.UnmarshalRead(body, into)
	switch {
	case err == nil && succeeded:
		return nil
	case err != nil || problem.Message == "":
		return fmt.Errorf("%s answered %s, but not as allot's API does", host, response.Status)
	case response.StatusCode == http.StatusBadRequest:
		return usagef("%s", problem.Message)
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%w: %s", errNotInAPI, problem.Message)
	}
	return fmt.Errorf("allot at %s says: %s", host, problem.Message)
}
