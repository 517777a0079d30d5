package terms

import (
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/schemas"
)

// ContainerName is a container's id in its parts.
type ContainerName struct {
	schemas.ContainerID
	// Key stands for the source, the app and the request.
	Key recent.Key
}

// ParseContainerName reports false for a text that allot cannot have given to a container.
func ParseContainerName(text string, into *ContainerName) (ok bool) {
	into.ContainerID, ok = schemas.ParseContainerID(text)
	into.Key = recent.KeyOf(into.App, into.Request).Within(into.Source)
	return ok
}
