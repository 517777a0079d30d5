package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// splitName reads a name as APP/ID. An id holds no slash, so there is at most one way.
func splitName(name string) (app, id string, ok bool) {
	at := strings.LastIndex(name, "/")
	if at <= 0 || at == len(name)-1 {
		return "", "", false
	}
	return name[:at], name[at+1:], true
}

// splitContainer reads a name as a container's id, which submit --wait prints too. An id tells its own source,
// but not against one that is given.
func splitContainer(name schemas.AppName) (app schemas.AppName, id string, ok bool) {
	container, ok := schemas.ParseContainerID(name.Name)
	app = schemas.AppName{Source: cmp.Or(container.Source, name.Source), Name: container.App}
	return app, container.Request, ok && (name.Source == "" || name.Source == app.Source)
}

// meanings says what a name stands for, which may be several things, since an app's name may hold a slash.
type meanings struct{ app, request, container bool }

// lookUp searches the results topic for each way to read a name, before an order is sent for it.
func (c *client) lookUp(name string) (is meanings, _ error) {
	ctx, stop := context.WithTimeout(c.cmd.Context(), c.timeout)
	defer stop()
	searches, ctx := errgroup.WithContext(ctx)
	search := func(found *bool, app schemas.AppName, id string) {
		searches.Go(func() (err error) {
			*found, err = c.hasResults(ctx, app, id)
			return err
		})
	}
	search(&is.app, c.app(name), "")
	if app, id, ok := splitName(name); ok {
		search(&is.request, c.app(app), id)
	}
	if app, id, ok := splitContainer(c.app(name)); ok {
		search(&is.container, app, id)
	}
	if err := searches.Wait(); err != nil {
		return is, fmt.Errorf("nothing was sent, since it is unknown whether %s is a request or an app: %w", name, err)
	}
	return is, nil
}

// hasResults reports whether the results topic shows that a request was accepted, or with no id any request of the app.
func (c *client) hasResults(ctx context.Context, app schemas.AppName, id string) (bool, error) {
	results, err := consumers.New(ctx, c.link, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicResults}, Key: app.Name, Source: c.source})
	if err != nil {
		return false, err
	}
	defer results.Assign(nil)
	for record, err := range results.Backlog(ctx) {
		if err != nil {
			return false, err
		}
		var request string
		switch d := record.Decision.(type) {
		case *schemas.Accept:
			request = d.Request
		case *schemas.End:
			request = d.Request
		case *schemas.Done:
			request = d.Request
		default:
			continue
		}
		if consumers.IsAbout(record.Decision, app) && (id == "" || id == request) {
			return true, nil
		}
	}
	return false, nil
}
