package main

import (
	"cmp"
	"context"
	"strings"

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

// hasResults reports whether the results topic shows that a request was accepted, or with no id any request of the app.
func (c *client) hasResults(ctx context.Context, app schemas.AppName, id string) (bool, error) {
	history, err := consumers.New(ctx, c.link, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicResults}, Key: app.Name, Source: c.source})
	if err != nil {
		return false, err
	}
	defer history.Assign(nil)
	for record, err := range history.Backlog(ctx) {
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
