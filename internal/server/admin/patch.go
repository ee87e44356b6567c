package admin

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"latlng/internal/access"
	"latlng/internal/command"
	"latlng/internal/storage/record"
)

// patch changes the delivery of a hook or a subscription. The reply leaves out the fence, whose
// zones may be many.
func (k definitions) patch(x *exchange) error {
	body, err := x.body()
	if err != nil {
		return err
	}
	c := &command.AlterHook{Name: x.r.PathValue("name"), Kinds: []record.HookKind{record.HookKind(k)}}
	if err = readPatch(body, x.user, &c.Change); err == nil {
		err = c.Change.Check(x.user)
	}
	if err == nil {
		err = x.do(c)
	}
	if err != nil {
		return cmp.Or(blameOption(err), err)
	}
	return x.reply(http.StatusOK, c.Saved)
}

// readPatch reads a JSON merge patch (RFC 7396) of a definition's delivery. A definition reads a
// null as it does an absent member, so the body is read a second time to tell them apart.
func readPatch(body []byte, user *access.User, change *command.DeliveryChange) (err error) {
	var d definition
	var members map[string]jsontext.Value
	if err := cmp.Or(decodeStrictly(body, &d), explain(json.Unmarshal(body, &members))); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		switch {
		case name == "endpoint" && d.Endpoint == "":
			return badMemberf(name, "cannot be removed")
		case name == "headers" && d.Headers != nil:
			var values map[string]*string
			if err := json.Unmarshal(members[name], &values); err != nil {
				return under(name, explain(err))
			}
			for header, value := range values {
				if value == nil {
					change.RemoveHeader(header)
					delete(d.Headers, header)
				}
			}
		case name == "timeout_ms":
			change.Replace("timeout")
		case !change.Replace(name):
			return badMemberf(name, "is not a delivery option: change it with PUT")
		}
	}
	change.To, err = d.delivery(user)
	return err
}
