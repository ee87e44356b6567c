package admin

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"

	"latlng/hooks"
	"latlng/internal/command"
	"latlng/internal/engine"
	"latlng/internal/storage/record"
	"latlng/webhook"
)

// definitions has the routes of one kind: hooks, channels or subscriptions.
type definitions record.HookKind

// A definition is the JSON of a hook, a channel or a subscription, in requests and in replies.
type definition struct {
	command.Definition
	TTLS     *float64  `json:"ttl_s,omitzero"` // only in requests
	Geofence *geofence `json:"geofence,omitzero"`
}

func show(l command.Listed) definition {
	d := definition{Definition: l.Definition}
	if l.Hook.Query != nil {
		d.Geofence = readGeofence(l.Hook, l.Zones)
	}
	return d
}

func (k definitions) list(x *exchange) error {
	c := &command.ListHooks{Selector: hooks.Selector{
		Kind: record.HookKind(k), Pattern: x.query.Get("match"), Collection: x.query.Get("collection"), Account: x.query.Get("account"),
	}}
	if err := x.do(c); err != nil {
		return err
	}
	all := make([]definition, len(c.Found))
	for i, found := range c.Found {
		all[i] = show(found)
	}
	return x.reply(http.StatusOK, map[string][]definition{kindPaths[k]: all})
}

func (k definitions) find(name string) *command.GetHook {
	return &command.GetHook{Kind: record.HookKind(k), Name: name}
}

// inPath finds the definition that a request's path names, at the revision that its query may ask for.
func (k definitions) inPath(x *exchange) *command.GetHook {
	c := k.find(x.r.PathValue("name"))
	c.Revision = x.query.Get("revision")
	return c
}

func (k definitions) get(x *exchange) error {
	c := k.inPath(x)
	if c.WithZones = !x.query.Has("omit"); !c.WithZones {
		if err := oneOf("omit", x.query.Get("omit"), []string{"shapes"}); err != nil {
			return err
		}
	}
	if err := x.do(c); err != nil {
		return err
	}
	d := show(c.Found)
	if !c.WithZones {
		d.Geofence.Area, d.Geofence.Zones = nil, nil
	}
	return x.reply(http.StatusOK, d)
}

func (k definitions) create(x *exchange) error {
	var d definition
	if err := x.decode(&d); err != nil {
		return err
	}
	if d.Name == "" {
		return missing("name")
	}
	return k.save(x, &d)
}

func (k definitions) put(x *exchange) error {
	name := x.r.PathValue("name")
	d := definition{Definition: command.Definition{Name: name}}
	if err := x.decode(&d); err != nil {
		return err
	}
	if d.Name != name {
		return badMemberf("name", "differs from the name in the path")
	}
	return k.save(x, &d)
}

// save creates or replaces a definition, and replies with it as it then stands.
func (k definitions) save(x *exchange, d *definition) error {
	old := k.find(d.Name)
	if err := x.do(old); err != nil && !errors.Is(err, webhook.ErrNoHook) {
		return err
	}
	set, err := d.command(record.HookKind(k), old.Found.Hook, x.user)
	if err != nil {
		return err
	}
	if err := x.do(set); errors.Is(err, engine.ErrNameTaken) {
		return &failure{http.StatusConflict, "name", "hooks, channels and subscriptions cannot share a name"}
	} else if err != nil {
		return cmp.Or(blameOption(err), err)
	}
	saved := show(command.Listed{Definition: set.Saved, Hook: set.Hook})
	if saved.Geofence != nil {
		saved.Geofence.Zones = d.Geofence.Zones
	}
	if set.NewSecret != "" {
		saved.Secret = &set.NewSecret
	}
	if !set.Created {
		return x.reply(http.StatusOK, saved)
	}
	x.w.Header().Set("Location", "/"+kindPaths[k]+"/"+url.PathEscape(d.Name))
	return x.reply(http.StatusCreated, saved)
}

func (k definitions) delete(x *exchange) error {
	c := &command.DeleteHook{Kind: record.HookKind(k), Name: x.r.PathValue("name")}
	steps := []command.Command{c}
	if x.query.Has("revision") {
		steps = []command.Command{k.inPath(x), c}
	}
	if err := x.do(steps...); err != nil {
		return err
	}
	if !c.Deleted {
		return webhook.ErrNoHook
	}
	x.w.WriteHeader(http.StatusNoContent)
	return nil
}

func listEventTypes(x *exchange) error {
	c := &command.EventTypes{}
	return answerAs(x, c, "events", &c.Events)
}
