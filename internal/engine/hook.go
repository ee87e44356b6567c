package engine

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"

	"latlng/hooks"
	"latlng/internal/lang/query"
	"latlng/internal/storage/record"
	"latlng/webhook"
)

// The reasons why a definition cannot be changed.
var (
	ErrNameTaken = errors.New("hooks and channels cannot share the same name")
	ErrNoZones   = errors.New("the fence was not defined with ZONES")
)

const (
	// secretOverlap is how long a replaced secret goes on signing, while receivers change over.
	secretOverlap = 24 * time.Hour
	// maxReplacedSecrets bounds the signatures of a request. One more change ends the oldest's overlap.
	maxReplacedSecrets = 8
)

// SetHook registers a definition from hooks.New, or replaces the one with its name, and reports
// whether that changed anything. It fills in h's ID and, for a subscription that has none, its
// secret; one that is new is returned, to be shown once. The caller sets h.Deadline from tx.Now.
func (tx *Tx) SetHook(h *hooks.Hook) (changed bool, newSecret string, err error) {
	old, err := tx.liveHook(h.Name)
	if err != nil {
		return false, "", err
	}
	if old != nil && old.Kind != h.Kind {
		return false, "", ErrNameTaken
	}
	if err := tx.IndexForHook(h); err != nil {
		return false, "", err
	}
	m := tx.mark()
	if old != nil {
		h.ID = old.ID
	} else {
		h.ID = tx.nextNumber()
	}
	newSecret = tx.settleSecrets(h, old)
	definition := &record.SetHook{Hook: h.Hook}
	drawn, erased := tx.changedZones(h, old)
	if old != nil && len(drawn)+len(erased) == 0 && sameRecord(definition, &record.SetHook{Hook: old.Hook}) {
		return false, "", nil
	}

	if err := cmp.Or(tx.settledFence(h), tx.settledFence(old)); err != nil {
		tx.discard(m)
		return false, "", err
	}
	tx.batch.Add(definition)
	if err := tx.changeZones(m, h, drawn, erased, true); err != nil {
		return false, "", err
	}
	if h.Zoned() {
		h.Query.Fence.Zones = nil // the registry has them now
	}
	tx.submit = true
	return true, newSecret, nil
}

// AlterHook gives a definition that tx.Hook returned another delivery. It returns the definition as
// it then is, which is old if nothing changed. The compiled fence is shared, and its zones are not logged again.
func (tx *Tx) AlterHook(old *hooks.Hook, d record.Delivery) (*hooks.Hook, error) {
	h := new(*old)
	h.Delivery = d
	tx.settleSecrets(h, old)
	if sameRecord(&record.SetHook{Hook: record.Hook{Delivery: h.Delivery}}, &record.SetHook{Hook: record.Hook{Delivery: old.Delivery}}) {
		return old, nil
	}
	m := tx.mark()
	tx.batch.Add(&record.SetHook{Hook: h.Hook})
	// On a full disk, correcting a URL is what lets the backlog drain.
	if err := tx.admit(m, freesSpace); err != nil {
		return nil, err
	}
	tx.registry().Put(h)
	tx.publishHook(hooks.HookSet, h)
	tx.submit = true
	return h, nil
}

// ReconfigureOutbox is Outbox.Reconfigure, except that a follower keeps the settings for its promotion.
func (e *Engine) ReconfigureOutbox(change func(*webhook.Config)) error {
	e.mu.Lock()
	change(&e.config.Outbox)
	config, outbox := e.config.Outbox, e.Outbox()
	e.mu.Unlock()
	if outbox == nil {
		return nil
	}
	return outbox.Reconfigure(e.closing, config)
}

// settledFence returns a *Delay during a large delete in a fence's collection, or among its zones.
// A fence that changed meanwhile would report only a part of it.
func (tx *Tx) settledFence(h *hooks.Hook) error {
	if h == nil || h.Query == nil {
		return nil
	}
	return cmp.Or(tx.e.mu.deletions[h.Key].delay(), tx.SettledZones(h))
}

// liveHook looks a definition up, expiring it first if its deadline has passed.
func (tx *Tx) liveHook(name string) (*hooks.Hook, error) {
	h := tx.Hook(name)
	if h != nil && h.Deadline != 0 && h.Deadline <= tx.now {
		return nil, tx.removeHook(h, hooks.HookExpired)
	}
	return h, nil
}

func (tx *Tx) settleSecrets(h, old *hooks.Hook) (generated string) {
	var before record.Delivery
	if old != nil {
		before = old.Delivery
	}
	d := &h.Delivery
	if d.Secret == "" && h.Kind == record.Subscription {
		if d.Secret = before.Secret; d.Secret == "" {
			d.Secret = webhook.NewSecret()
			generated = d.Secret
		}
	}
	replaced := replacedSecrets(&before)
	switch {
	case d.Secret == before.Secret:
	case d.Secret != "" && before.Secret != "":
		replaced = slices.DeleteFunc(replaced, func(s record.Secret) bool { return s.Until <= tx.now || s.Value == d.Secret })
		replaced = slices.Insert(replaced, 0, record.Secret{Value: before.Secret, Until: tx.deadline(secretOverlap)})
	default:
		replaced = nil
	}
	d.OldSecret, d.OldSecretUntil, d.OlderSecrets = "", 0, nil
	if len(replaced) > 0 {
		d.OldSecret, d.OldSecretUntil = replaced[0].Value, replaced[0].Until
		d.OlderSecrets = replaced[1:min(len(replaced), maxReplacedSecrets)]
	}
	return generated
}

// replacedSecrets returns a new list of the secrets that a delivery had before its own, newest first.
func replacedSecrets(d *record.Delivery) []record.Secret {
	if d.OldSecret == "" {
		return nil
	}
	return append([]record.Secret{{Value: d.OldSecret, Until: d.OldSecretUntil}}, d.OlderSecrets...)
}

func sameRecord(a, b record.Record) bool {
	var x, y record.Batch
	x.Add(a)
	y.Add(b)
	return bytes.Equal(x.Bytes(), y.Bytes())
}

// changedZones compares a new definition's zones with those that it takes over from the old one.
func (tx *Tx) changedZones(h, old *hooks.Hook) (drawn []query.Zone, erased []string) {
	if !h.Zoned() || h.ZonesFrom() != "" {
		return nil, nil
	}
	if old == nil || !h.Inherits(old) {
		return h.Query.Fence.Zones, nil
	}
	kept := make(map[string]bool, len(h.Query.Fence.Zones))
	for _, z := range h.Query.Fence.Zones {
		kept[z.Name] = true
		if old.ZonesFrom() != "" || !tx.hasZone(old, z) {
			drawn = append(drawn, z)
		}
	}
	return drawn, slices.DeleteFunc(tx.registry().HeldZones(old), func(name string) bool { return kept[name] })
}

func (tx *Tx) hasZone(h *hooks.Hook, z query.Zone) bool {
	feature, exists := tx.Zone(h, z.Name)
	if !exists {
		return false
	}
	tx.text = feature.AppendJSON(tx.text[:0])
	n := len(tx.text)
	tx.text = z.Geometry.AppendJSON(tx.text)
	return bytes.Equal(tx.text[:n], tx.text[n:])
}

// changeZones stages, admits and applies a change to h's zones, and if redefined to h itself.
func (tx *Tx) changeZones(m mark, h *hooks.Hook, drawn []query.Zone, erased []string, redefined bool) error {
	for _, z := range drawn {
		tx.text = z.Geometry.AppendJSON(tx.text[:0])
		tx.batch.Add(&record.SetZone{Hook: h.ID, Zone: []byte(z.Name), GeoJSON: tx.text})
	}
	for _, name := range erased {
		tx.batch.Add(&record.DeleteZone{Hook: h.ID, Zone: []byte(name)})
	}
	if err := tx.admit(m, urgency(!redefined && len(drawn) == 0)); err != nil {
		return err
	}
	registry := tx.registry()
	if redefined {
		registry.Put(h)
		registry.AwaitReports(h, tx.now)
	}
	for _, z := range drawn {
		registry.SetZone(h, z)
	}
	for _, name := range erased {
		registry.DeleteZone(h, name)
	}
	tx.publishHook(hooks.HookSet, h)
	return nil
}

func (tx *Tx) publishHook(t hooks.Type, h *hooks.Hook) {
	if tx.listens(t) {
		tx.publish(hooks.Notice{Type: t, Key: []byte(h.Key), Hook: h})
	}
}

// SetZone creates or redraws one zone of a fence that tx.Hook returned, and reports whether that
// changed anything.
func (tx *Tx) SetZone(h *hooks.Hook, z query.Zone) (bool, error) {
	if err := ownZones(h); err != nil {
		return false, err
	}
	if err := cmp.Or(h.Query.Fence.Buffer.Check(z), tx.settledFence(h)); err != nil {
		return false, err
	}
	tx.hasJSON(z.Geometry)
	if old, exists := tx.Zone(h, z.Name); exists {
		tx.hasJSON(old)
	}
	if err := tx.takeSlowWork(); err != nil || tx.hasZone(h, z) {
		return false, err
	}
	err := tx.changeZones(tx.mark(), h, []query.Zone{z}, nil, false)
	return err == nil, err
}

// DeleteZone removes one zone of a fence that tx.Hook returned, and reports whether it was there.
func (tx *Tx) DeleteZone(h *hooks.Hook, name string) (bool, error) {
	if err := ownZones(h); err != nil {
		return false, err
	}
	if _, exists := tx.Zone(h, name); !exists {
		return false, nil
	}
	if err := tx.settledFence(h); err != nil {
		return false, err
	}
	err := tx.changeZones(tx.mark(), h, nil, []string{name}, false)
	return err == nil, err
}

// DeleteHooks removes definitions that tx.Hook or tx.Hooks returned, all or none. Their jobs remain.
func (tx *Tx) DeleteHooks(all ...*hooks.Hook) error { return tx.removeHooks(all, hooks.HookDeleted) }

func (tx *Tx) removeHook(h *hooks.Hook, published hooks.Type) error {
	return tx.removeHooks([]*hooks.Hook{h}, published)
}

func (tx *Tx) removeHooks(all []*hooks.Hook, published hooks.Type) error {
	if len(all) == 0 {
		return nil
	}
	for _, h := range all {
		if err := tx.settledFence(h); err != nil {
			return err
		}
	}
	m := tx.mark()
	for _, h := range all {
		tx.batch.Add(&record.DeleteHook{Hook: h.ID})
	}
	if err := tx.admit(m, freesSpace); err != nil {
		return err
	}
	for _, h := range all {
		tx.registry().Remove(h.ID)
	}
	// Only now, so that no job is for a subscription that the batch has already deleted.
	for _, h := range all {
		tx.publishHook(published, h)
	}
	tx.submit = true
	return nil
}
