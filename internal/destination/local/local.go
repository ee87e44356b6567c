// Package local publishes events on one of the server's own channels.
package local

import (
	"errors"
	"net/url"
	"strings"

	"latlng/internal/destination"
)

// Limits has the messages in order, since a publish cannot fail.
var Limits = destination.Limits{Messages: 256, Bytes: 1 << 20, InOrder: true}

// Parse returns the channel named by what follows local://.
func Parse(rest string, restricted bool) (channel string, err error) {
	name, _, _ := strings.Cut(rest, "/")
	channel, err = url.QueryUnescape(name)
	switch _, options, hasOptions := strings.Cut(rest, "?"); {
	case restricted: // the publish is no account's, so it could reach another's subscribers
		return "", errors.New("only an admin may use local://: define a channel with SETCHAN instead")
	case hasOptions:
		option, _, _ := strings.Cut(options, "=")
		return "", errors.New("unknown option '" + option[:min(len(option), 40)] + "': local:// takes none")
	case strings.Contains(rest, ","):
		return "", errors.New("the URL holds a comma: begin each URL of a list with its scheme, or write %2C for a comma in a name")
	case err != nil || channel == "":
		return "", errors.New("the URL names no channel: write local://channel")
	}
	return channel, nil
}

// Send publishes the messages, which all share the result.
func Send(c *destination.Config, channel string, r *destination.Request) destination.Result {
	if c.Publish == nil {
		return destination.Failure(destination.Unreachable, errors.New("this outbox has no channels to publish on"))
	}
	for i := range r.Messages {
		c.Publish(channel, r.Messages[i].Body)
	}
	return destination.Result{}
}
