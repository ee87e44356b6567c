package record

import "time"

// A HookKind says what a definition listens to, and where its events go.
type HookKind byte

// The kinds of definition. They share one namespace.
const (
	Webhook      HookKind = iota // a fence, to an endpoint
	Channel                      // a fence, to subscribers
	Subscription                 // types of change, to an endpoint
)

var hookKindNames = []string{"hook", "channel", "subscription"}

func (k HookKind) String() string { return hookKindNames[k] }

// A Hook is the definition of a hook, a channel or a subscription.
type Hook struct {
	// ID is kept when the definition is replaced, and never used again once it is deleted.
	ID       uint64
	Kind     HookKind
	Name     string
	Key      string // a fence's collection, or a subscription's glob
	Account  string
	Deadline int64
	Meta     []Pair // sorted by name

	// Search is a fence as it was typed, from the verb on. The zones of a ZONES fence are
	// records of their own, and their word here is empty.
	Search  []string
	Scripts []string // the sources that Search names by their SHA-1

	Events []string // a subscription's patterns
	// Scope is what else a user must be allowed to read to see the definition's events: the collection
	// patterns of a subscription's author, where none means all, or a roaming fence's other collection.
	Scope []string

	Delivery Delivery // zero for a channel
}

// A Pair is a name and its value.
type Pair struct{ Name, Value string }

// An Order says whether the jobs of one object wait for each other.
type Order byte

// The orders of delivery. By default a hook is ordered by object, and a subscription is not.
const (
	OrderDefault Order = iota
	OrderObject
	OrderNone
)

var orderNames = []string{"", "object", "none"}

func (o Order) String() string { return orderNames[o] }

// A Body says how much of the object an event carries.
type Body byte

// The forms of body. By default a hook's is full, and a subscription's is thin.
const (
	BodyDefault Body = iota
	BodyFull
	BodyThin
)

var bodyNames = []string{"", "full", "thin"}

func (b Body) String() string { return bodyNames[b] }

// Forever is the Delivery.Retries that never gives up.
const Forever = -1

// Delivery says where and how a hook's jobs are sent. A zero field takes its lane's default.
type Delivery struct {
	URLs           []string // tried in order within one attempt
	Secret         string
	OldSecret      string // also signs, until OldSecretUntil
	OldSecretUntil int64
	Headers        []Pair
	Timeout        time.Duration
	HasRetries     bool
	Retries        int
	Schedule       []time.Duration // one retry for each delay
	Rate           float64         // attempts a second
	Order          Order
	Body           Body
	Restricted     bool // its author is no admin, so loopback and private networks are denied
	HasHold        bool
	Hold           time.Duration // for how long a job waits out its endpoint's failures
	Batch          int           // the most events in a request; 0 sends each alone, and not in an array
	OlderSecrets   []Secret      // replaced before OldSecret was, and still signing; newest first
}

// A Secret is a replaced secret, which goes on signing until a time.
type Secret struct {
	Value string
	Until int64
}

// Ordered reports whether the hook's jobs for one object go out one at a time.
func (h *Hook) Ordered() bool {
	return h.Delivery.Order == OrderObject || h.Delivery.Order == OrderDefault && h.Kind == Webhook
}

// Thin reports whether the hook's events leave the object out.
func (h *Hook) Thin() bool {
	return h.Delivery.Body == BodyThin || h.Delivery.Body == BodyDefault && h.Kind == Subscription
}

// Lane returns the lane of the hook's jobs.
func (h *Hook) Lane() Lane {
	if h.Kind == Subscription {
		return LaneSubscription
	}
	return LaneGeofence
}

// SetHook creates or replaces the definition with this ID.
type SetHook struct{ Hook Hook }

// DeleteHook removes a definition with its zones and visits. Its jobs remain.
type DeleteHook struct{ Hook uint64 }

// SetZone creates or redraws one zone of a ZONES fence.
type SetZone struct {
	Hook    uint64
	Zone    []byte
	GeoJSON []byte
}

// DeleteZone removes a zone and ends its visits.
type DeleteZone struct {
	Hook uint64
	Zone []byte
}

// A Group identifies a visit in its events.
type Group [12]byte

// SetVisit opens a visit, or notes that its dwell event was raised.
type SetVisit struct {
	Hook    uint64
	Zone    []byte // empty unless the fence has zones
	ID      []byte
	Group   Group
	Entered int64
	At      int64 // the device's time of entry
	Dwelled bool
}

// EndVisit closes a visit.
type EndVisit struct {
	Hook uint64
	Zone []byte
	ID   []byte
}

// SetSilence notes that a visitor of a fence with SILENT has fallen silent, or is back.
type SetSilence struct {
	Hook  uint64
	Zone  []byte
	ID    []byte
	Since int64 // the server's time of its last report; 0 if it is back
}

// Kind implements Record.
func (*SetSilence) Kind() Kind { return KindSetSilence }

// Kind implements Record.
func (*SetHook) Kind() Kind { return KindSetHook }

// Kind implements Record.
func (*DeleteHook) Kind() Kind { return KindDeleteHook }

// Kind implements Record.
func (*SetZone) Kind() Kind { return KindSetZone }

// Kind implements Record.
func (*DeleteZone) Kind() Kind { return KindDeleteZone }

// Kind implements Record.
func (*SetVisit) Kind() Kind { return KindSetVisit }

// Kind implements Record.
func (*EndVisit) Kind() Kind { return KindEndVisit }

func (h *Hook) fields(c *codec) {
	c.uint("hook", &h.ID)
	enum(c, "type", &h.Kind, hookKindNames)
	c.string("name", &h.Name)
	c.string("key", &h.Key)
	c.string("account", &h.Account)
	c.time("deadline", &h.Deadline)
	list(c, "meta", &h.Meta, pairOf((*codec).string))
	list(c, "search", &h.Search, (*codec).string)
	list(c, "scripts", &h.Scripts, (*codec).string)
	list(c, "events", &h.Events, (*codec).string)
	list(c, "scope", &h.Scope, (*codec).string)
	c.group("delivery", h.Delivery.fields)
}

func (d *Delivery) fields(c *codec) {
	list(c, "urls", &d.URLs, (*codec).url)
	c.secret("secret", &d.Secret)
	c.secret("old_secret", &d.OldSecret)
	c.time("old_secret_until", &d.OldSecretUntil)
	list(c, "headers", &d.Headers, pairOf((*codec).secret))
	c.duration("timeout", &d.Timeout)
	c.bool("has_retries", &d.HasRetries)
	c.int("retries", &d.Retries)
	list(c, "schedule", &d.Schedule, (*codec).duration)
	c.float("rate", &d.Rate)
	enum(c, "order", &d.Order, orderNames)
	enum(c, "body", &d.Body, bodyNames)
	c.bool("restricted", &d.Restricted)
	if c.omits(!d.HasHold && d.Batch == 0 && len(d.OlderSecrets) == 0) {
		return
	}
	c.bool("has_hold", &d.HasHold)
	c.duration("hold", &d.Hold)
	c.int("batch", &d.Batch)
	list(c, "older_secrets", &d.OlderSecrets, func(c *codec, name string, s *Secret) {
		c.group(name, func(c *codec) {
			c.secret("secret", &s.Value)
			c.time("until", &s.Until)
		})
	})
}

func pairOf(value func(*codec, string, *string)) func(*codec, string, *Pair) {
	return func(c *codec, name string, p *Pair) {
		c.group(name, func(c *codec) {
			c.string("name", &p.Name)
			value(c, "value", &p.Value)
		})
	}
}

func (r *SetHook) fields(c *codec) { r.Hook.fields(c) }

func (r *DeleteHook) fields(c *codec) { c.uint("hook", &r.Hook) }

func (r *SetZone) fields(c *codec) {
	c.uint("hook", &r.Hook)
	c.bytes("zone", &r.Zone)
	c.bytes("geojson", &r.GeoJSON)
}

func (r *DeleteZone) fields(c *codec) {
	c.uint("hook", &r.Hook)
	c.bytes("zone", &r.Zone)
}

func (r *SetVisit) fields(c *codec) {
	c.uint("hook", &r.Hook)
	c.bytes("zone", &r.Zone)
	c.bytes("id", &r.ID)
	c.fixed("group", r.Group[:])
	c.time("entered", &r.Entered)
	c.time("at", &r.At)
	c.bool("dwelled", &r.Dwelled)
}

func (r *EndVisit) fields(c *codec) {
	c.uint("hook", &r.Hook)
	c.bytes("zone", &r.Zone)
	c.bytes("id", &r.ID)
}

func (r *SetSilence) fields(c *codec) {
	c.uint("hook", &r.Hook)
	c.bytes("zone", &r.Zone)
	c.bytes("id", &r.ID)
	c.time("since", &r.Since)
}
